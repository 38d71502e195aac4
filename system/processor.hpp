#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace tannin::system {

/// What this process may use of the machine's processors.
struct Processor {
  /// Both respect the affinity mask and the container's quota. Hardware threads that share a core count once in
  /// `cores`.
  int threads;
  int cores;
  /// Of one core.
  int64_t l1_bytes;
  int64_t l2_bytes;
};

Processor describe_processor();
std::string processor_name();
/// As in "x86_64".
std::string processor_architecture();

/// The number of CPUs, rounded up, that the tightest quota on a control group or its ancestors allows. `root` is where
/// the groups are mounted, and `memberships` is a file like /proc/self/cgroup.
std::optional<int> cpu_quota(const std::filesystem::path& root, const std::filesystem::path& memberships);

}  // namespace tannin::system
