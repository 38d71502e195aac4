#include "system/room.hpp"

#include <fmt/core.h>

#include <fstream>
#include <map>

#include "system/control_group.hpp"

namespace tannin::system {
namespace {

namespace fs = std::filesystem;

// Each line has a name and a number.
std::map<std::string, size_t> read_figures(const fs::path& path) {
  std::map<std::string, size_t> figures;
  std::ifstream lines(path);
  for (std::string name; lines >> name; lines.ignore(256, '\n')) lines >> figures[name];
  return figures;
}

// A limit that is not set is missing, or the word "max".
size_t read_number(const fs::path& path, size_t otherwise) {
  size_t number = 0;
  return std::ifstream(path) >> number ? number : otherwise;
}

// Version 2's names come first. Version 1 limits memory and swap together.
Room room_of_group(const fs::path& group, size_t machine, size_t free_swap) {
  const size_t limit = read_number(group / "memory.max", read_number(group / "memory.limit_in_bytes", machine));
  if (limit >= machine) return {};
  const size_t with_swap = read_number(group / "memory.memsw.limit_in_bytes", limit + free_swap);
  const size_t swap = std::min(read_number(group / "memory.swap.max", with_swap - limit), free_swap);
  std::map<std::string, size_t> use = read_figures(group / "memory.stat");
  return {"the container's limit", limit + swap,
          std::max(use["anon"] + use["shmem"], use["total_rss"] + use["total_shmem"])};
}

}  // namespace

std::string Room::to_string() const {
  return fmt::format("{} is {}{}", name, in_units(capacity),
                     used == 0 ? "" : fmt::format(", of which {} is in use", in_units(used)));
}

Room host_room(const fs::path& proc, const fs::path& groups) {
  std::map<std::string, size_t> kilobytes = read_figures(proc / "meminfo");
  const size_t machine = 1024 * kilobytes["MemTotal:"];
  if (machine == 0) return {};
  const size_t free_swap = 1024 * kilobytes["SwapFree:"];
  Room room{"the machine's memory", machine + free_swap, 1024 * (kilobytes["AnonPages:"] + kilobytes["Shmem:"])};
  for (const fs::path& group : control_groups("memory", groups, proc / "self/cgroup")) {
    room = tighter(room, room_of_group(group, machine, free_swap));
  }
  return room;
}

std::string in_units(size_t bytes) {
  auto size = static_cast<double>(bytes);
  const char* unit = nullptr;
  for (const char* larger : {"KiB", "MiB", "GiB", "TiB"}) {
    if (size < 1024) break;
    size /= 1024;
    unit = larger;
  }
  return unit == nullptr ? fmt::format("{} bytes", bytes) : fmt::format("{:.{}f} {}", size, size < 10 ? 2 : 1, unit);
}

}  // namespace tannin::system
