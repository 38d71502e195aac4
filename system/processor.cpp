#include "system/processor.hpp"

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>

#include "system/control_group.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::system {
namespace {

// Version 2 has "<quota> <period>" or "max <period>" in one file; version 1 has two files, and -1 for no quota.
std::optional<int> quota_of(const std::filesystem::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  std::ifstream(group / "cpu.max") >> quota >> period;
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>((quota + period - 1) / period, CPU_SETSIZE));
}

int number_in(const std::filesystem::path& file, int otherwise) {
  int number = 0;
  return std::ifstream(file) >> number ? number : otherwise;
}

// As in "0-3,8".
std::set<int> list_in(const std::filesystem::path& file) {
  std::set<int> numbers;
  std::ifstream list(file);
  for (int first = 0; list >> first; list.ignore()) {
    int last = first;
    if (list.peek() == '-') list.ignore() >> last;
    while (first <= last) numbers.insert(first++);
  }
  return numbers;
}

cpu_set_t* as_set(Confinement::Mask& mask) { return reinterpret_cast<cpu_set_t*>(mask.data()); }

// The C library does not know the caches of every processor.
int64_t cache_bytes(int name, int64_t usual) {
  const int64_t bytes = sysconf(name);
  return bytes > 0 ? bytes : usual;
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root, const std::filesystem::path& memberships) {
  std::optional<int> tightest;
  for (const std::filesystem::path& group : control_groups("cpu", root, memberships)) {
    if (const std::optional<int> quota = quota_of(group)) tightest = std::min(*quota, tightest.value_or(*quota));
  }
  return tightest;
}

std::vector<Cpu> describe_cpus(const std::filesystem::path& devices, std::span<const int> numbers) {
  const std::set<int> atoms = list_in(devices / "cpu_atom/cpus");
  std::map<int, int> nodes;
  for (const int node : list_in(devices / "system/node/has_cpu")) {
    for (const int cpu : list_in(devices / fmt::format("system/node/node{}/cpulist", node))) nodes[cpu] = node;
  }
  std::vector<Cpu> cpus;
  for (const int number : numbers) {
    const std::filesystem::path folder = devices / fmt::format("system/cpu/cpu{}", number);
    // The fastest core of a machine has the capacity 1024.
    const bool is_little = number_in(folder / "cpu_capacity", 1024) < 640;
    cpus.push_back({.number = number,
                    .core = number_in(folder / "topology/thread_siblings_list", number),
                    .numa_node = nodes[number],
                    .socket = number_in(folder / "topology/physical_package_id", 0),
                    .is_efficient = is_little || atoms.contains(number)});
  }
  return cpus;
}

Processor describe_processor() {
  Confinement::Mask mask{};
  sched_getaffinity(0, sizeof(mask), as_set(mask));
  std::vector<int> numbers;
  for (int cpu = 0; cpu < 8 * sizeof(mask); ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof(mask), as_set(mask))) numbers.push_back(cpu);
  }
  if (numbers.empty()) numbers.push_back(0);
  const std::vector<Cpu> cpus = describe_cpus("/sys/devices", numbers);
  const auto count = static_cast<int>(cpus.size());
  const auto current = std::ranges::find(cpus, sched_getcpu(), &Cpu::number);
  return {.cpus = cpus,
          .threads = std::min(count, cpu_quota("/sys/fs/cgroup", "/proc/self/cgroup").value_or(count)),
          .socket = current == cpus.end() ? cpus.front().socket : current->socket,
          .l1_bytes = cache_bytes(_SC_LEVEL1_DCACHE_SIZE, 32 << 10),
          .l2_bytes = cache_bytes(_SC_LEVEL2_CACHE_SIZE, 512 << 10)};
}

std::string processor_name() {
  std::ifstream lines("/proc/cpuinfo");
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("model name")) return std::string(trimmed(std::string_view(line).substr(line.find(':') + 1)));
  }
  return processor_architecture() + " processor";
}

std::string processor_architecture() {
  utsname names{};
  uname(&names);
  return names.machine;
}

// A CPU that has gone offline meanwhile only makes the call fail, and the thread then runs where it was.
Confinement::Confinement(std::span<const int> cpus)
    : is_confined_(!cpus.empty() && sched_getaffinity(0, sizeof(before_), as_set(before_)) == 0) {
  if (!is_confined_) return;
  Mask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof(mask), as_set(mask));
  sched_setaffinity(0, sizeof(mask), as_set(mask));
}

Confinement::~Confinement() {
  if (is_confined_) sched_setaffinity(0, sizeof(before_), as_set(before_));
}

}  // namespace tannin::system
