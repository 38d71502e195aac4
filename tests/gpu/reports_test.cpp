// What users of other runtimes have reported of GPUs, and what a stranger's model might try on one.

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "tests/api/models.hpp"
#include "tests/gpu/process.hpp"
#include "tests/gpu/spy.hpp"

namespace {

/// It seems to exist, and to belong to somebody else.
std::string_view forbidden_node;

}  // namespace

// This replaces the function in the whole process.
extern "C" int access(const char* name, int type) noexcept {
  if (name != forbidden_node) return faccessat(AT_FDCWD, name, type, 0);
  errno = EACCES;
  return type == F_OK ? 0 : -1;
}

namespace tannin::test {
namespace {

using ir::Ints;
using ir::Term;

class GpuReport : public Gpu {};

TEST_F(GpuReport, AUNetBuildsNothingOnceItIsCompiled) {
  Sketch net;
  const Ints two{2, 2};
  const Term skip = net.convolution(net.input({1, 3, -1, -1}), 32).apply("Relu");
  const Term low = net.convolution(skip.apply("MaxPool", {}, {{"kernel", two}, {"strides", two}}), 64).apply("Relu");
  const Term up = low.apply("ConvolutionBackpropData", {net.weights({64, 32, 2, 2})}, {{"strides", two}});
  const auto model = model_of(net.giving({net.convolution(net.convolution(ir::concat({up, skip}, 1), 64), 2, 1)}));
  const CompiledModel compiled = Core().compile_model(model, "GPU");
  const int builds = spy.builds;
  InferRequest request = compiled.create_infer_request();
  for (int64_t i = 0; i < 30; ++i) {
    const TensorVector inputs = tensors_of({{1, 3, 2 + 2 * i, 2 + 2 * (i * 7 % 30)}});
    request.set_input_tensor(inputs[0]);
    request.infer();
    EXPECT_TRUE(is_close(request.get_output_tensor(), infer(model, inputs), 1e-4));
  }
  EXPECT_EQ(spy.builds, builds);
}

TEST_F(GpuReport, NoNameOfAModelReachesAKernelsSource) {
  Sketch net;
  ir::Graph graph = net.giving({net.linear(net.convolution(net.input({1, 3, 5, 5}), 4), 6).apply("Asinh")});
  const std::string name = graph.name = "stowaway";
  for (const auto& node : graph.nodes()) {
    node->name = node->notes[name] = name;
    node->origins = node->outputs[0].names = {name};
  }
  spy.spoiled = {name, "\n#error\n"};
  const int sources = spy.sources;
  EXPECT_EQ(error_of([&] { compile(graph, "GPU"); }), "no error");
  spy.spoiled = {};
  EXPECT_GT(spy.sources, sources);
}

TEST_F(GpuProcess, ATensorPastTheLargestBufferIsRefusedWhileCompiling) {
  if (lacks_opencl()) GTEST_SKIP() << "This machine has no OpenCL device.";
  expect_in_new_process([] {
    spy.disguises_devices = true;
    const Core core;
    EXPECT_THAT(error_of([&] { core.compile_model(doubling({1 << 15, 1 << 10}), "GPU"); }),
                mentions("f32[32768,1024]", "134217728", "67108864"));
    InferRequest request = core.compile_model(doubling({1}), "GPU").create_infer_request();
    request.set_input_tensor(floats({1}, {4}));
    request.infer();
    EXPECT_TRUE(elements_match(request.get_output_tensor(), floats({1}, {8})));
  });
}

TEST_F(GpuProcess, AForbiddenDeviceNodeIsNamedAndTheCpuWorks) {
  expect_in_new_process([this] {
    setenv("OCL_ICD_VENDORS", folder.c_str(), 1);
    unsetenv("OCL_ICD_FILENAMES");
    forbidden_node = "/dev/kfd";
    EXPECT_THAT(error_of([] { Core().compile_model(doubling({1}), "GPU"); }),
                mentions("may not open /dev/kfd", "Join the group"));
    EXPECT_TRUE(elements_match(infer(doubling({1}), {floats({1}, {4})}), floats({1}, {8})));
  });
}

}  // namespace
}  // namespace tannin::test
