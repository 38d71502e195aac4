#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tannin::system {

/// One hardware thread.
struct Cpu {
  int number = 0;
  /// The lowest number among those that share its core.
  int core = 0;
  int numa_node = 0;
  int socket = 0;
  /// The slower kind, in a processor that has two.
  bool is_efficient = false;
};

/// What this process may use of the machine's processors.
struct Processor {
  /// Those in the affinity mask.
  std::vector<Cpu> cpus;
  /// How many of them the container's quota can keep busy.
  int threads;
  /// Where the calling thread ran.
  int socket;
  /// Of one core.
  int64_t l1_bytes;
  int64_t l2_bytes;
};

Processor describe_processor();
/// Looks the numbers up under `devices`, a folder like /sys/devices.
std::vector<Cpu> describe_cpus(const std::filesystem::path& devices, std::span<const int> numbers);
std::string processor_name();
/// As in "x86_64".
std::string processor_architecture();

/// The number of CPUs, rounded up, that the tightest quota on a control group or its ancestors allows. `root` is where
/// the groups are mounted, and `memberships` is a file like /proc/self/cgroup.
std::optional<int> cpu_quota(const std::filesystem::path& root, const std::filesystem::path& memberships);

/// Keeps the calling thread to some CPUs for as long as it lives. With none, it does nothing.
class Confinement {
 public:
  explicit Confinement(std::span<const int> cpus);
  Confinement(const Confinement&) = delete;
  ~Confinement();

  /// It has room for every CPU that the kernel could have.
  using Mask = std::array<uint64_t, 128>;

 private:
  bool is_confined_;
  Mask before_;
};

}  // namespace tannin::system
