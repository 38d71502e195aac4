#include "system/processor.hpp"

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <vector>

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

// The C library does not know the caches of every processor.
int64_t cache_bytes(int name, int64_t usual) {
  const int64_t bytes = sysconf(name);
  return bytes > 0 ? bytes : usual;
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root, const std::filesystem::path& memberships) {
  std::optional<int> tightest;
  std::ifstream lines(memberships);
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    if (!fields[1].empty() && std::ranges::count(split(fields[1], ','), "cpu") == 0) continue;
    std::filesystem::path group = root / fields[1];
    for (const std::string_view folder : split(fields[2], '/')) {
      group /= folder;
      if (const std::optional<int> quota = quota_of(group)) tightest = std::min(*quota, tightest.value_or(*quota));
    }
  }
  return tightest;
}

Processor describe_processor() {
  // The mask must have room for every CPU that the kernel could have.
  std::vector<cpu_set_t> mask(16);
  const size_t mask_bytes = mask.size() * sizeof(cpu_set_t);
  sched_getaffinity(0, mask_bytes, mask.data());
  int threads = 0;
  std::set<std::string> cores;
  for (size_t cpu = 0; cpu < mask_bytes * 8; ++cpu) {
    if (!CPU_ISSET_S(cpu, mask_bytes, mask.data())) continue;
    ++threads;
    std::string siblings = std::to_string(cpu);
    std::ifstream("/sys/devices/system/cpu/cpu" + siblings + "/topology/thread_siblings_list") >> siblings;
    cores.insert(siblings);
  }
  threads = std::max(1, std::min(threads, cpu_quota("/sys/fs/cgroup", "/proc/self/cgroup").value_or(threads)));
  return {.threads = threads,
          .cores = std::clamp(static_cast<int>(cores.size()), 1, threads),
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

}  // namespace tannin::system
