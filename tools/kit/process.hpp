#pragma once

// This process's time and memory.

#include <chrono>
#include <fstream>
#include <string>
#include <string_view>

namespace tannin::tools {

using Clock = std::chrono::steady_clock;

inline double milliseconds_since(Clock::time_point began) {
  return std::chrono::duration<double, std::milli>(Clock::now() - began).count();
}

/// `field` is a name in /proc/self/status, such as "VmRSS:".
inline double memory_mb(std::string_view field) {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == field) status >> kilobytes;
  }
  return kilobytes / 1024;
}

}  // namespace tannin::tools
