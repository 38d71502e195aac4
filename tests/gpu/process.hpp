#pragma once

#include <cstdlib>
#include <optional>

#include "tests/support/files.hpp"
#include "tests/support/trial.hpp"

namespace tannin::test {

/// Devices are found once in a process, so these tests do their work in new ones.
class GpuProcess : public testing::Test {
 protected:
  GpuProcess() {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    if (std::getenv(variable) == nullptr) setenv(variable, scratch_.emplace().path().c_str(), 1);
    folder = std::getenv(variable);
  }
  ~GpuProcess() override { unsetenv(variable); }

  bool is_parent() const { return scratch_.has_value(); }
  bool lacks_opencl() const { return is_parent() && device_names().back() != "GPU"; }

  /// Does the checks in a new process, whose failures go to standard error.
  static void expect_in_new_process(const std::function<void()>& checks) {
    const auto run = [&] {
      checks();
      const testing::TestResult& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
      for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
      std::_Exit(HasFailure() ? 1 : 0);
    };
    EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
  }

  std::filesystem::path folder;

 private:
  static constexpr const char* variable = "TANNIN_TEST_FOLDER";
  /// Only the parent has one.
  std::optional<ScratchFolder> scratch_;
};

}  // namespace tannin::test
