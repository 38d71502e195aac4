#pragma once

#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <string_view>

namespace tannin::tools {

/// These throw with the file's name and the system's reason.
std::ifstream open_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);
void make_folder(const std::filesystem::path& path);

}  // namespace tannin::tools
