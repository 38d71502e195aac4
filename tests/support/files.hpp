#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <functional>
#include <string>

namespace tannin::test {

/// A new folder, which goes with everything in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }
  /// Returns the file's path.
  std::filesystem::path write(const std::string& name, const std::string& content) const;

 private:
  std::filesystem::path path_;
};

/// The message of the Exception that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

/// Matches a text that holds every one of the parts.
template <typename... Parts>
auto mentions(const Parts&... parts) {
  return testing::AllOf(testing::HasSubstr(parts)...);
}

}  // namespace tannin::test
