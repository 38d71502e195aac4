#include "system/control_group.hpp"

#include <algorithm>
#include <fstream>

#include "system/text.hpp"

namespace tannin::system {

std::vector<std::filesystem::path> control_groups(std::string_view controller, const std::filesystem::path& root,
                                                  const std::filesystem::path& memberships) {
  std::vector<std::filesystem::path> groups;
  std::ifstream lines(memberships);
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    if (!fields[1].empty() && !std::ranges::contains(split(fields[1], ','), controller)) continue;
    std::filesystem::path group = root / fields[1];
    for (const std::string_view folder : split(fields[2], '/')) groups.push_back(group /= folder);
  }
  return groups;
}

}  // namespace tannin::system
