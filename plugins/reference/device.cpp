// The op table's references as a device. It runs a graph as it was read, one node at a time, with no tensor sharing
// another's memory but through a view, and so is the oracle for the passes and for the other devices.

#include <limits>

#include "ir/evaluation.hpp"
#include "runtime/host_memory.hpp"

namespace tannin::reference {
namespace {

using namespace runtime;

Tensor tensor_over(const View& view) {
  return {view.type, ir::to_shape(view.sizes), static_cast<void*>(view.buffer->host() + view.offset)};
}

class ReferenceTask final : public Task {
 public:
  explicit ReferenceTask(const Operands& operands)
      : node_(operands.call.node()),
        input_views_(operands.inputs.begin(), operands.inputs.end()),
        output_views_(operands.outputs.begin(), operands.outputs.end()),
        inputs_(input_views_.size()),
        outputs_(output_views_.size()) {
    for (int i = 0; i < std::ssize(inputs_); ++i) {
      if (input_views_[i] == nullptr) inputs_[i] = operands.call.input(i).constant->tensor();
    }
  }

  void bind(const Buffer* /*scratch*/, size_t /*scratch_offset*/) override {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (input_views_[i] != nullptr) inputs_[i] = tensor_over(*input_views_[i]);
    }
    for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i] = tensor_over(*output_views_[i]);
  }

  std::string algorithm() const override { return "reference"; }
  void run() { ir::evaluate(node_, inputs_, outputs_); }

 private:
  const ir::Node& node_;
  std::vector<const View*> input_views_;
  std::vector<const View*> output_views_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

class ReferenceKernel final : public Kernel {
 public:
  std::unique_ptr<Task> prepare(const Operands& operands) const override {
    return std::make_unique<ReferenceTask>(operands);
  }
};

class ReferenceQueue final : public HostQueue {
 public:
  void run(std::span<Task* const> tasks, std::span<std::chrono::nanoseconds> times) override {
    for (size_t i = 0; i < tasks.size(); ++i) {
      const auto start = std::chrono::steady_clock::now();
      static_cast<ReferenceTask*>(tasks[i])->run();
      if (!times.empty()) times[i] = std::chrono::steady_clock::now() - start;
    }
  }
};

class ReferenceBackend final : public Backend {
 public:
  ReferenceBackend(std::shared_ptr<Ledger> device, const Settings& settings)
      : Backend(std::move(device), settings), profiling_(settings.profiling) {}

  bool supports(const ir::Node& /*node*/) const override { return true; }
  bool supports_epilogue(const ir::Node& /*node*/, const ir::Chain& /*epilogue*/) const override { return true; }
  bool optimizes() const override { return false; }

  Kernels create(std::span<const ir::Node* const> nodes) override {
    std::vector<std::unique_ptr<Kernel>> kernels(nodes.size());
    for (auto& kernel : kernels) kernel = std::make_unique<ReferenceKernel>();
    return {std::move(kernels)};
  }

  std::unique_ptr<Buffer> upload(const ir::Constant& constant) override {
    return upload_host_buffer(constant, ledger());
  }
  std::unique_ptr<Buffer> allocate(size_t bytes, Purpose purpose) override {
    return allocate_host_buffer(bytes, ledger(), purpose);
  }
  std::unique_ptr<Buffer> borrow(std::span<std::byte> memory) override { return borrow_host_buffer(memory); }
  std::unique_ptr<Queue> make_queue() override { return std::make_unique<ReferenceQueue>(); }

  size_t largest_buffer() const override { return std::numeric_limits<size_t>::max(); }
  Settings settings() const override { return {.accuracy = true, .profiling = profiling_, .streams = 1, .threads = 1}; }

 private:
  bool profiling_;
};

class ReferenceDevice final : public Device {
 public:
  AnyMap properties() const override {
    return {{"FULL_DEVICE_NAME", "Tannin's reference implementations"},
            {"DEVICE_ARCHITECTURE", "host"},
            {"DEVICE_TYPE", "integrated"},
            {"OPTIMIZATION_CAPABILITIES", std::vector<std::string>{"FP32"}},
            {"RANGE_FOR_STREAMS", "1 1"},
            {"RANGE_FOR_ASYNC_INFER_REQUESTS", "1 1 1"}};
  }

  std::unique_ptr<Backend> open(const Settings& settings) override {
    return std::make_unique<ReferenceBackend>(ledger(), settings);
  }
};

}  // namespace
}  // namespace tannin::reference

void tannin_discover(tannin::runtime::Discovery& discovery) {
  discovery.devices.push_back(std::make_shared<tannin::reference::ReferenceDevice>());
}
