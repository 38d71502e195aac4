#include "tests/support/toy_device.hpp"

#include <cstring>

#include "ir/evaluation.hpp"
#include "runtime/host_memory.hpp"
#include "system/error.hpp"

namespace tannin::test {
namespace {

using namespace runtime;

std::byte* start_of(const View& view) { return view.buffer->host() + view.offset; }

// The tensor that starts where the view does, for regions to walk through.
Tensor memory_behind(const View* view) {
  return view == nullptr
             ? Tensor()
             : Tensor(view->type, {static_cast<size_t>(view->count())}, static_cast<void*>(start_of(*view)));
}

void copy_rows(const View& view, const Tensor& dense, bool to_view) {
  const int64_t length = view.is_dense() ? view.count() : view.row_length();
  for (int64_t row = 0; row * length < view.count(); ++row) {
    std::byte* spaced = start_of(view) + ir::byte_size(view.type, row * view.row_stride);
    std::byte* packed = static_cast<std::byte*>(dense.data()) + ir::byte_size(view.type, row * length);
    std::memcpy(to_view ? spaced : packed, to_view ? packed : spaced, ir::byte_size(view.type, length));
  }
}

class ToyTask final : public Task {
 public:
  ToyTask(Toy& toy, const Operands& operands)
      : toy_(toy),
        node_(operands.call.node()),
        inputs_(operands.inputs.begin(), operands.inputs.end()),
        outputs_(operands.outputs.begin(), operands.outputs.end()),
        regions_(operands.regions.begin(), operands.regions.end()) {
    for (int i = 0; i < std::ssize(inputs_); ++i) {
      contents_.push_back(inputs_[i] == nullptr ? operands.call.input(i).constant->tensor() : Tensor());
    }
    ++toy_.counts.prepares;
    ++toy_.live_tasks;
  }
  ~ToyTask() override { --toy_.live_tasks; }

  // Output 0 is computed there.
  size_t scratch_bytes() const override {
    return regions_.empty() ? ir::byte_size(outputs_[0]->type, outputs_[0]->count()) : 0;
  }
  std::string algorithm() const override { return "toy"; }

  // Like a real kernel, it remembers where its operands were when it was bound.
  void bind(const Buffer* scratch, size_t scratch_offset) override {
    ++toy_.counts.binds;
    scratch_ = scratch != nullptr ? scratch->host() + scratch_offset : nullptr;
    bound_.clear();
    for (const View* view : inputs_) bound_.push_back(view != nullptr ? *view : View{});
    for (const View* view : outputs_) bound_.push_back(*view);
  }

  void run() const {
    ++toy_.counts.tasks;
    if (toy_.is_idle) return;
    regions_.empty() ? evaluate() : copy();
    if (toy_.after_task) toy_.after_task(bound_[inputs_.size()]);
  }

 private:
  void copy() const {
    std::vector<Tensor> tensors;
    tensors.reserve(bound_.size());
    for (const View& view : bound_) tensors.push_back(memory_behind(view.buffer != nullptr ? &view : nullptr));
    ir::copy_regions(regions_, tensors, std::span(tensors).last(outputs_.size()));
  }

  void evaluate() const {
    std::vector<Tensor> inputs = contents_;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i]) continue;
      inputs[i] = ir::make_tensor(bound_[i].type, bound_[i].sizes);
      copy_rows(bound_[i], inputs[i], false);
    }
    std::vector<Tensor> outputs(outputs_.size());
    outputs[0] = Tensor(outputs_[0]->type, ir::to_shape(outputs_[0]->sizes), scratch_);
    ir::evaluate(node_, inputs, outputs);
    for (size_t i = 0; i < outputs.size(); ++i) copy_rows(bound_[inputs.size() + i], outputs[i], true);
  }

  Toy& toy_;
  const ir::Node& node_;
  std::vector<const View*> inputs_;
  std::vector<const View*> outputs_;
  ir::Regions regions_;
  std::vector<Tensor> contents_;
  std::vector<View> bound_;
  void* scratch_ = nullptr;
};

class ToyKernel final : public Kernel {
 public:
  ToyKernel(Toy& toy, const ir::Node& node) : toy_(toy), node_(node) {}

  std::unique_ptr<Task> prepare(const Operands& operands) const override {
    return std::make_unique<ToyTask>(toy_, operands);
  }
  bool takes_row_strides() const override { return true; }
  bool may_overwrite(int index) const override {
    return node_.is("Chain") || index >= std::ssize(node_.inputs) - node_.epilogue_inputs;
  }

 private:
  Toy& toy_;
  const ir::Node& node_;
};

class ToyQueue final : public HostQueue {
 public:
  explicit ToyQueue(Toy& toy) : toy_(toy) {}

  void run(std::span<Task* const> tasks, std::span<std::chrono::nanoseconds> times) override {
    ++toy_.counts.runs;
    for (Task* task : tasks) static_cast<ToyTask*>(task)->run();
    std::ranges::fill(times, std::chrono::nanoseconds(1));
  }
  void write(const Buffer& buffer, size_t offset, std::span<const std::byte> source) override {
    ++toy_.counts.transfers;
    HostQueue::write(buffer, offset, source);
  }
  void read(const Buffer& buffer, size_t offset, std::span<std::byte> destination) override {
    ++toy_.counts.transfers;
    HostQueue::read(buffer, offset, destination);
  }

 private:
  Toy& toy_;
};

class ToyBackend final : public Backend {
 public:
  explicit ToyBackend(Toy& toy) : Backend(toy.ledger, {}), toy_(toy) {}

  bool supports(const ir::Node& node) const override {
    return node.op->decompose == nullptr && !toy_.declined.contains(node.op->name);
  }
  bool supports_epilogue(const ir::Node& node, const ir::Chain& /*epilogue*/) const override {
    return node.is("MatMul") || node.is("Normalize") || node.op->name.contains("Convolution");
  }

  Kernels create(std::span<const ir::Node* const> nodes) override {
    std::vector<std::unique_ptr<Kernel>> kernels;
    for (const ir::Node* node : nodes) kernels.push_back(std::make_unique<ToyKernel>(toy_, *node));
    return {std::move(kernels)};
  }
  std::unique_ptr<Buffer> upload(const ir::Constant& constant) override {
    return upload_host_buffer(constant, ledger());
  }
  std::unique_ptr<Buffer> allocate(size_t bytes, Purpose purpose) override {
    require(++toy_.counts.allocations != toy_.failing_allocation && bytes <= toy_.largest_buffer,
            "The toy is out of memory.");
    return allocate_host_buffer(bytes, ledger(), purpose);
  }
  std::unique_ptr<Buffer> borrow(std::span<std::byte> memory) override {
    return toy_.works_in_host_memory ? borrow_host_buffer(memory) : nullptr;
  }
  std::unique_ptr<Queue> make_queue() override { return std::make_unique<ToyQueue>(toy_); }

  size_t largest_buffer() const override { return toy_.largest_buffer; }
  Settings settings() const override { return {.profiling = true, .streams = 1, .threads = 1}; }
  bool is_sanitized() const override { return toy_.is_sanitized; }

 private:
  Toy& toy_;
};

}  // namespace

std::shared_ptr<const Program> Toy::compile(const ir::Graph& graph, ProgramOptions options) {
  return std::make_shared<const Program>(graph.clone(), std::make_unique<ToyBackend>(*this), std::move(options));
}

}  // namespace tannin::test
