#include "tests/support/files.hpp"

#include <cstdlib>
#include <fstream>

#include "system/error.hpp"

namespace tannin::test {

ScratchFolder::ScratchFolder() {
  std::string pattern = testing::TempDir() + "tannin-XXXXXX";
  require(mkdtemp(pattern.data()) != nullptr, "{} cannot be made.", pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path ScratchFolder::write(const std::string& name, const std::string& content) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << content;
  return path_ / name;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace tannin::test
