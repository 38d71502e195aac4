#include "runtime/executor.hpp"

#include <algorithm>

#include "ir/device_memory.hpp"
#include "runtime/execution/frame.hpp"
#include "runtime/execution/host_tensors.hpp"
#include "system/error.hpp"

namespace tannin::runtime {
namespace {

const void* identity_of(const Tensor& tensor) {
  return tensor.remote_memory() != nullptr ? tensor.remote_memory()->handle() : tensor.data();
}

// Where a tensor lies. A model with a cache has hundreds of ports, and each pair of them is compared in every run.
struct Extent {
  // A tensor without elements counts as one byte, since `set_shape` may make it grow in place. So does a remote one:
  // its handle is an address that no tensor's memory has.
  explicit Extent(const Tensor& tensor) : begin(tensor ? reinterpret_cast<uintptr_t>(identity_of(tensor)) : 0) {
    if (begin != 0) end = begin + (tensor.remote_memory() != nullptr ? 1 : std::max<size_t>(tensor.get_byte_size(), 1));
  }

  bool meets(std::span<const Extent> others) const {
    return std::ranges::any_of(others, [&](const Extent& other) { return begin < other.end && other.begin < end; });
  }

  uintptr_t begin;
  uintptr_t end = 0;
};

bool is_aligned(const Tensor& tensor) {
  return tensor.remote_memory() != nullptr ||
         reinterpret_cast<uintptr_t>(tensor.data()) % tensor.get_element_type().size() == 0;
}

void check_input(const ir::Node& parameter, size_t index, const Tensor& tensor) {
  const auto& [fact, names, uses, traces] = parameter.outputs[0];
  const std::string& name = names.empty() ? parameter.name : names.front();
  require(static_cast<bool>(tensor), "Input {} ('{}') has no tensor. Set one of {}.", index, name, fact);
  if (has_shape(tensor, fact)) return;
  fail("Input {} ('{}') is {}{}, but the model takes {}.{}", index, name, tensor.get_element_type(), tensor.get_shape(),
       fact,
       tensor.get_element_type() == fact.type ? describe_misfit(ir::to_partial_shape(fact.shape), tensor.get_shape())
                                              : "");
}

void check_output(const ir::Node& result, size_t index, const Tensor& tensor) {
  const element::Type type = result.inputs[0].fact().type;
  if (!tensor || tensor.get_element_type() == type) return;
  fail("The tensor for output {} holds {}, but the model gives {}.", index, tensor.get_element_type(), type);
}

}  // namespace

std::string describe_misfit(const PartialShape& allowed, const Shape& shape) {
  std::string bound;
  for (size_t axis = 0; axis < shape.size() && allowed.rank() == std::ssize(shape) && bound.empty(); ++axis) {
    const Dimension& range = allowed[axis];
    const auto size = static_cast<int64_t>(shape[axis]);
    if (range.is_static() || range.compatible(size)) continue;
    const bool is_below = size < range.get_min_length();
    bound = fmt::format(" Axis {} is {}, {} its bound of {}.", axis, size, is_below ? "below" : "above",
                        is_below ? range.get_min_length() : range.get_max_length());
  }
  return bound + " For other sizes, reshape the model before compiling it.";
}

struct Executor::Parts {
  explicit Parts(std::shared_ptr<const Program> compiled)
      : program(std::move(compiled)), queue(program->backend().make_queue()), frame(program->routine(), *queue) {}

  // Kernels work in the caller's memory. A tensor that they cannot use as it lies gets a stand-in.
  void choose_tensors(std::span<const Tensor> given_inputs, std::span<Tensor> given_outputs) {
    inputs.clear();
    outputs.clear();
    written.clear();
    for (const Tensor& output : given_outputs) {
      const Extent extent(output);
      outputs.push_back(!output || !is_aligned(output) || extent.meets(written) ? Tensor() : output);
      written.push_back(extent);
    }
    for (const Tensor& input : given_inputs) {
      inputs.push_back(!is_aligned(input) || Extent(input).meets(written) ? copy_of(input) : input);
    }
  }

  void hand_over(std::span<Tensor> given_outputs) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!given_outputs[i]) given_outputs[i] = outputs[i];
      if (identity_of(given_outputs[i]) != identity_of(outputs[i])) outputs[i].copy_to(given_outputs[i]);
    }
    inputs.clear();
    outputs.clear();
  }

  // After an error, queued work may still use tensors that the caller is about to free.
  void drain() const noexcept {
    try {
      queue->finish();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first error is the one to report.
    }
  }

  std::shared_ptr<const Program> program;
  std::unique_ptr<Queue> queue;
  Frame frame;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::vector<Extent> written;
  /// Of the last run, if its frame has been released.
  std::vector<StepProfile> earlier_profile;
};

Executor::Executor(std::shared_ptr<const Program> program) : parts_(std::make_unique<Parts>(std::move(program))) {}

Executor::~Executor() = default;

void Executor::run(std::span<const Tensor> inputs, std::span<Tensor> outputs, const std::atomic<bool>* cancelled) {
  const ir::Graph& graph = parts_->program->graph();
  require(inputs.size() == graph.parameters.size() && outputs.size() == graph.results.size(),
          "The model has {} inputs and {} outputs, but was given {} and {}.", graph.parameters.size(),
          graph.results.size(), inputs.size(), outputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) check_input(*graph.parameters[i], i, inputs[i]);
  for (size_t i = 0; i < outputs.size(); ++i) check_output(*graph.results[i], i, outputs[i]);
  parts_->earlier_profile.clear();
  parts_->choose_tensors(inputs, outputs);
  parts_->queue->watch(cancelled);
  try {
    parts_->frame.run(parts_->inputs, parts_->outputs, cancelled);
  } catch (...) {
    parts_->drain();
    throw;
  }
  parts_->hand_over(outputs);
}

void Executor::observe(Observer observer) { parts_->frame.observe(std::move(observer)); }

std::vector<std::string> Executor::variable_names() const {
  std::vector<std::string> names;
  for (const Variable& variable : parts_->program->routine().variables()) names.push_back(variable.name);
  return names;
}

Tensor Executor::state(size_t variable) const { return parts_->frame.variables().get(variable); }
void Executor::set_state(size_t variable, const Tensor& value) { parts_->frame.variables().set(variable, value); }
void Executor::reset_state(size_t variable) { parts_->frame.variables().reset(variable); }

void Executor::release_memory() {
  auto fresh = std::make_unique<Parts>(parts_->program);
  fresh->earlier_profile = profile();
  fresh->frame.variables().take(parts_->frame.variables());
  parts_ = std::move(fresh);
}

std::vector<StepProfile> Executor::profile() const {
  return parts_->earlier_profile.empty() ? parts_->frame.profile() : parts_->earlier_profile;
}

}  // namespace tannin::runtime
