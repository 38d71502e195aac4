#pragma once

#include <filesystem>
#include <string>

namespace tannin::gpu {

/// Why OpenCL shows no real GPU on this machine, and what to do about it, in whole sentences.
/// `root` is where /etc, /sys and /dev are.
std::string explain_absence(const std::filesystem::path& root = "/");

}  // namespace tannin::gpu
