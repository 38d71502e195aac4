// Through the public API: the program's own context and buffers, memory that is not copied, and several devices.

#include "tests/api/models.hpp"
#include "tests/gpu/process.hpp"
#include "tests/gpu/spy.hpp"

namespace tannin::test {
namespace {

using gpu::ocl::ClContext;
using testing::ElementsAre;

class GpuSharing : public Gpu {
 protected:
  ~GpuSharing() override {
    for (cl_mem buffer : buffers_) clReleaseMemObject(buffer);
    if (own_ != nullptr) clReleaseContext(own_);
  }

  /// One of the program's own, on the device that GPU stands for.
  cl_context own_context() {
    cl_device_id device = nullptr;
    clGetContextInfo(core.get_default_context("GPU").as<ClContext>().get(), CL_CONTEXT_DEVICES, sizeof(cl_device_id),
                     static_cast<void*>(&device), nullptr);
    return own_ = own_ != nullptr ? own_ : clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  }

  cl_mem buffer_of(std::vector<float> values, cl_mem_flags access = CL_MEM_READ_WRITE) {
    return buffers_.emplace_back(clCreateBuffer(own_context(), access | CL_MEM_COPY_HOST_PTR,
                                                values.size() * sizeof(float), values.data(), nullptr));
  }

  Core core;

 private:
  cl_context own_ = nullptr;
  std::vector<cl_mem> buffers_;
};

ir::Reals contents(const Tensor& remote) {
  const Tensor copy(remote.get_element_type(), remote.get_shape());
  remote.copy_to(copy);
  return ir::to_reals(copy);
}

TEST_F(GpuSharing, KernelsWorkInTheProgramsOwnBuffers) {
  const ClContext context(core, own_context());
  const CompiledModel model = core.compile_model(doubling({-1}), context);
  EXPECT_EQ(model.get_context().as<ClContext>().get(), own_context());
  InferRequest request = model.create_infer_request();
  cl_mem result = buffer_of({0, 0, 0, 9});
  request.set_output_tensor(context.create_tensor(element::f32, {4}, result));
  for (const float first : {1.F, 5.F}) {
    request.set_input_tensor(context.create_tensor(element::f32, {3}, buffer_of({first, 2, 3}, CL_MEM_READ_ONLY)));
    const int before = spy.transfers;
    request.infer();
    EXPECT_EQ(spy.transfers, before);
    EXPECT_THAT(contents(context.create_tensor(element::f32, {4}, result)), ElementsAre(2 * first, 4, 6, 9));
  }
  EXPECT_EQ(request.get_output_tensor().as<gpu::ocl::ClBufferTensor>().get(), result);
  EXPECT_EQ(request.get_output_tensor().get_shape(), Shape{3});

  // Host tensors still serve, and so does one buffer for both ports.
  request.set_input_tensor(floats({2}, {7, 8}));
  request.infer();
  request.set_input_tensor(request.get_output_tensor());
  request.infer();
  EXPECT_THAT(contents(request.get_output_tensor()), ElementsAre(28, 32));
}

TEST_F(GpuSharing, RemoteTensorsServeWhereTheHostNeedsOrMakesTheValues) {
  Sketch sketch;
  const ir::Term x = sketch.input({4});
  const ir::Term doubled = x * 2;
  const ir::Term sizes = sketch.input({2}, element::i64);
  const auto model = model_of(
      sketch.giving({x, doubled, doubled.apply("Reshape", {sizes}), doubled.slice(0, 1, 3), x.apply("NonZero")}));
  const RemoteContext context = core.get_default_context("GPU");
  InferRequest request = core.compile_model(model, "GPU").create_infer_request();
  const TensorVector inputs{floats({4}, {1, 0, 3, 4}), ir::make_tensor(element::i64, {2}, ir::Ints{2, 2})};
  for (size_t i = 0; i < inputs.size(); ++i) {
    request.set_input_tensor(i, context.create_tensor(inputs[i].get_element_type(), inputs[i].get_shape()));
    inputs[i].copy_to(request.get_input_tensor(i));
  }
  for (size_t i = 0; i < 5; ++i) {
    const PartialShape shape = model->output(i).get_partial_shape();
    request.set_output_tensor(
        i, context.create_tensor(model->output(i).get_element_type(), shape.is_static() ? shape.to_shape() : Shape{4}));
  }
  request.infer();
  EXPECT_THAT(contents(request.get_output_tensor(0)), ElementsAre(1, 0, 3, 4));
  for (const size_t i : {1, 2}) EXPECT_THAT(contents(request.get_output_tensor(i)), ElementsAre(2, 0, 6, 8));
  EXPECT_THAT(contents(request.get_output_tensor(3)), ElementsAre(0, 6));
  EXPECT_THAT(contents(request.get_output_tensor(4)), ElementsAre(0, 2, 3));
}

TEST_F(GpuSharing, AMisusedBufferIsAnError) {
  const ClContext context(core, own_context());
  const Tensor tensor = context.create_tensor(element::f32, {2}, buffer_of({1, 2}, CL_MEM_READ_ONLY));
  EXPECT_THAT(error_of([&] { context.create_tensor(element::f32, {3}, buffer_of({1, 2})); }),
              mentions("8 bytes", "12"));
  EXPECT_THAT(error_of([&] { context.create_tensor(element::f32, {3}, nullptr); }), mentions("null"));
  EXPECT_THAT(error_of([&] { ClContext(core, own_context(), 1); }), mentions("position 1"));
  EXPECT_THAT(error_of([&] { core.get_default_context("CPU"); }), mentions("CPU", "GPU"));
  EXPECT_THAT(error_of([&] { tensor.data(); }), mentions("copy_to"));
  EXPECT_THAT(error_of([&] { infer(doubling({2}), {tensor}, "CPU"); }), mentions("on a GPU"));
  EXPECT_THAT(error_of([&] { infer(doubling({2}), {tensor}, "GPU"); }), mentions("another OpenCL context"));
  InferRequest request = core.compile_model(doubling({2}), context).create_infer_request();
  request.set_output_tensor(tensor);
  EXPECT_THAT(error_of([&] { request.infer(); }), mentions("CL_MEM_READ_WRITE"));
}

/// Runs a request on its own tensors, and gives it back.
InferRequest doubled_image() {
  InferRequest request = Core().compile_model(doubling({100, 1000}), "GPU").create_infer_request();
  for (const uint64_t seed : {1, 2}) {
    random_tensor(element::f32, {100, 1000}, seed).copy_to(request.get_input_tensor());
    request.infer();
    EXPECT_EQ(request.get_output_tensor().data<float>()[99999], 2 * request.get_input_tensor().data<float>()[99999]);
  }
  return request;
}

TEST_F(GpuSharing, AGpuThatSharesTheHostsMemoryCopiesNothing) {
  if (core.get_property("GPU", device::type) == device::Type::DISCRETE) GTEST_SKIP() << "This GPU has its own memory.";
  const int before = spy.transfers;
  doubled_image();
  EXPECT_EQ(spy.transfers, before);
}

TEST_F(GpuProcess, ADiscreteCardCopiesStraightToARequestsPinnedTensor) {
  if (lacks_opencl()) GTEST_SKIP() << "This machine has no OpenCL device.";
  expect_in_new_process([] {
    spy.disguises_devices = true;
    const Tensor output = doubled_image().get_output_tensor();
    EXPECT_EQ(spy.pinned_buffers, 2);
    EXPECT_EQ(spy.last_destination, output.data());
  });
}

TEST_F(GpuProcess, RequestsAreSpreadOverTheDevicesOfAList) {
  if (lacks_opencl() || (is_parent() && Core().get_property("GPU", gpu::platform) != "Portable Computing Language")) {
    GTEST_SKIP() << "It needs PoCL.";
  }
  expect_in_new_process([] {
    setenv("POCL_DEVICES", "pthread basic", 1);
    const Core core;
    const auto devices = [&](const char* name, hint::PerformanceMode mode = hint::PerformanceMode::LATENCY) {
      return core.compile_model(doubling({3}), name, hint::performance_mode(mode)).get_property(execution_devices);
    };
    constexpr auto cumulative = hint::PerformanceMode::CUMULATIVE_THROUGHPUT;
    EXPECT_THAT(devices("AUTO:GPU.1,GPU.0"), ElementsAre("GPU.1"));
    EXPECT_THAT(devices("HETERO:GPU.1,CPU"), ElementsAre("GPU.1"));
    EXPECT_THAT(devices("AUTO:GPU.1,GPU.7,CPU", cumulative), ElementsAre("GPU.1", "CPU"));
    EXPECT_THAT(devices("AUTO", cumulative), ElementsAre("CPU")) << "stand-ins are only used by name";
    EXPECT_THAT(devices("MULTI:GPU,GPU.1"), ElementsAre("GPU.0", "GPU.1"));

    const CompiledModel model = core.compile_model(doubling({3}), "MULTI:GPU.0,GPU.1");
    std::vector<InferRequest> requests(model.get_property(optimal_number_of_infer_requests));
    ASSERT_EQ(requests.size(), 4);
    for (size_t i = 0; i < requests.size(); ++i) {
      requests[i] = model.create_infer_request();
      requests[i].set_tensor(model.input(), floats({3}, {1, 2, 1.0 * i}));
      requests[i].start_async();
    }
    for (size_t i = 0; i < requests.size(); ++i) {
      requests[i].wait();
      EXPECT_THAT(ir::to_reals(requests[i].get_tensor(model.output())), ElementsAre(2, 4, 2 * i));
    }
    const auto bytes = [&](const char* name) { return core.get_property(name, gpu::memory_statistics).at("cl_mem"); };
    EXPECT_GT(bytes("GPU.0"), 0);
    EXPECT_EQ(bytes("GPU.0"), bytes("GPU.1"));
    EXPECT_THAT(error_of([&] { model.get_context(); }), mentions("several"));
  });
}

}  // namespace
}  // namespace tannin::test
