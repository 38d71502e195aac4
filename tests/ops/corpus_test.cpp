#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "frontend/openvino/writer.hpp"
#include "runtime/api/blob.hpp"
#include "system/error.hpp"
#include "tests/ops/recorded.hpp"

namespace tannin::test {
namespace {

// `./dev sanitize` runs this in the folder from which tests/readers starts. Each reader has a folder in it.
TEST(Corpus, DISABLED_WriteEachOpCase) {
  auto file = [count = 0](const char* reader) mutable {
    std::filesystem::create_directory(reader);
    return std::ofstream(fmt::format("{}/case_{}", reader, count++), std::ios::binary);
  };
  const std::string header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n";
  EXPECT_TRUE(file("npy") << "\x93NUMPY\1" << '\0' << static_cast<char>(header.size()) << '\0' << header
                          << "123456789012");
  for (const OpCase& op_case : op_cases()) {
    if (op_case.is_onnx) {
      EXPECT_TRUE(file("onnx") << op_case.onnx_bytes());
      continue;
    }
    std::ostringstream xml, bin, blob;
    frontend::openvino::write(op_case.graph(false), xml, bin, false);
    EXPECT_TRUE(file("ir") << xml.view() << '\0' << bin.view());
    if (op_case.op != "Convolution" && op_case.op != "Loop") continue;
    runtime::write_blob(blob, {op_case.graph(false), {{"NUM_STREAMS", 1}}}, {{"key", "binary"}});
    EXPECT_TRUE(file("blob") << blob.view());
  }
}

}  // namespace
}  // namespace tannin::test
