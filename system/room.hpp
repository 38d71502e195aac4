#pragma once

// How much memory there is.

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <limits>
#include <string>

namespace tannin::system {

/// A bound on memory, and how much of it is taken.
struct Room {
  /// As in "the container's limit".
  std::string name;
  size_t capacity = std::numeric_limits<size_t>::max();
  size_t used = 0;

  size_t free() const { return capacity - std::min(used, capacity); }
  /// As in "the container's limit is 4.00 GiB, of which 1.20 GiB is in use".
  std::string to_string() const;
};

inline Room tighter(const Room& a, const Room& b) { return b.free() < a.free() ? b : a; }

/// Asking the system takes as long as touching some hundred kilobytes, so smaller blocks than this are taken on trust.
constexpr size_t least_checked_bytes = 16 << 20;

/// The tighter of the machine's memory and the container's. Swap counts as room, and cached files do not count as used,
/// so what does not fit here could never be held. `proc` and `groups` are where those file systems are mounted.
Room host_room(const std::filesystem::path& proc = "/proc", const std::filesystem::path& groups = "/sys/fs/cgroup");

/// As in "640 bytes" or "3.20 GiB".
std::string in_units(size_t bytes);

}  // namespace tannin::system
