#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "system/processor.hpp"

namespace tannin::system {
namespace {

class Quota : public testing::Test {
 protected:
  ~Quota() override { std::filesystem::remove_all(root_); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text;
  }
  std::optional<int> quota(const std::string& memberships) const {
    write("memberships", memberships);
    return cpu_quota(root_, root_ / "memberships");
  }

 private:
  std::filesystem::path root_ = testing::TempDir() + "tannin_quota_" + std::to_string(getpid());
};

TEST_F(Quota, IsTheTightestOfAGroupAndItsAncestors) {
  write("cpu.max", "max 100000\n");
  write("pod/cpu.max", "150000 100000\n");
  write("pod/app/cpu.max", "800000 100000\n");
  EXPECT_EQ(quota("0::/pod/app\n"), 2);
  EXPECT_EQ(quota("0::/\n"), std::nullopt);
}

TEST_F(Quota, IsReadFromVersionOneWhereAContainerSeesOnlyItsOwnGroup) {
  write("cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota("5:cpuset:/docker/1f\n4:cpu,cpuacct:/docker/1f\n"), 3);
  write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(quota("4:cpu,cpuacct:/docker/1f\n"), std::nullopt);
}

}  // namespace
}  // namespace tannin::system
