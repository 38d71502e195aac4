#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace tannin::system {

/// The folders of the control groups, of version 1 or 2, that may limit a process's "cpu" or "memory": its own and
/// their ancestors. `root` is where the groups are mounted, and `memberships` is a file like /proc/self/cgroup.
std::vector<std::filesystem::path> control_groups(std::string_view controller, const std::filesystem::path& root,
                                                  const std::filesystem::path& memberships);

}  // namespace tannin::system
