// Why a card is missing, on a made-up machine that is mended step by step.

#include "plugins/gpu/driver/absence.hpp"

#include <fstream>

#include "tests/gpu/process.hpp"

namespace tannin::test {
namespace {

namespace fs = std::filesystem;

TEST_F(GpuProcess, AbsenceFollowsTheChainFromTheCardToItsLibrary) {
  expect_in_new_process([&] {
    for (const char* name : {"OCL_ICD_VENDORS", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"}) unsetenv(name);
    const auto write = [&](const fs::path& file, const char* text) {
      fs::create_directories((folder / file).parent_path());
      std::ofstream(folder / file) << text << '\n';
    };
    const auto reason = [&] { return gpu::explain_absence(folder); };
    EXPECT_THAT(reason(), mentions("No NVIDIA, AMD or Intel card", "holds no vendor file"));

    const fs::path card = "sys/bus/pci/devices/0000:01:00.0";
    write(card / "vendor", "0x10de");
    write(card / "class", "0x030200");
    EXPECT_THAT(reason(), mentions("NVIDIA card at PCI address 0000:01:00.0 has no kernel driver", "--gpus all"));
    write(card / "driver", "");
    EXPECT_THAT(reason(), mentions("has no OpenCL vendor file", "write libnvidia-opencl.so.1 to"));
    write("etc/OpenCL/vendors/nvidia.icd", "libnvidia-missing.so");
    EXPECT_THAT(reason(), mentions("nvidia.icd names a library that does not load"));

    // Not even root can open this one.
    fs::create_directories(folder / "dev/dri");
    fs::create_symlink("nothing", folder / "dev/dri/renderD128");
    EXPECT_THAT(reason(), mentions("may not open", "renderD128", "render or video"));
    write("dev/dri/nothing", "");
    EXPECT_THAT(reason(), testing::Not(testing::AnyOf(mentions("may not open"), mentions("card"))));
  });
}

}  // namespace
}  // namespace tannin::test
