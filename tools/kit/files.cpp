#include "tools/kit/files.hpp"

#include <cerrno>

#include "tools/kit/failure.hpp"

namespace tannin::tools {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

std::ifstream open_file(const std::filesystem::path& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    refuse("Cannot open {}: {}.", path.string(), error ? error.message() : "It is not a plain file");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("Cannot open {}: {}.", path.string(), last_error());
  return file;
}

void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
  std::ofstream file(path, std::ios::binary);
  for (const std::string_view part : parts) file << part;
  file.close();
  if (!file) refuse("Cannot write {}: {}.", path.string(), last_error());
}

void make_folder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) refuse("Cannot make the folder '{}': {}.", path.string(), error.message());
}

}  // namespace tannin::tools
