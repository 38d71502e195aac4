#include "runtime/execution/control.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "ir/inference.hpp"
#include "runtime/execution/frame.hpp"
#include "runtime/execution/host_tensors.hpp"
#include "system/error.hpp"

namespace tannin::runtime {
namespace {

class BodyRunner {
 public:
  BodyRunner(const Body& body, Queue& queue) : body_(body) {
    if (body.routine) frame_.emplace(*body.routine, queue);
  }

  const ir::Graph& graph() const {
    require(frame_.has_value(), "{}", body_.error);
    return body_.routine->graph();
  }

  void run(std::span<const Resident> inputs, std::vector<Holder>& results, const std::atomic<bool>* cancelled) {
    results.resize(std::max(results.size(), graph().results.size()));
    arguments_.clear();
    for (const int input : body_.arguments) arguments_.push_back(inputs[input]);
    frame_->run(arguments_, results, cancelled);
  }

 private:
  const Body& body_;
  std::optional<Frame> frame_;
  std::vector<Resident> arguments_;
};

class Branches final : public Control {
 public:
  Branches(std::span<const Body> bodies, Queue& queue) : then_(bodies[0], queue), else_(bodies[1], queue) {}

  std::span<const Holder> run(std::span<const int64_t> settings, std::span<const Resident> inputs,
                              const std::atomic<bool>* cancelled) override {
    (settings[0] != 0 ? then_ : else_).run(inputs, results_, cancelled);
    return results_;
  }

 private:
  BodyRunner then_;
  BodyRunner else_;
  std::vector<Holder> results_;
};

class Rounds final : public Control {
 public:
  Rounds(const Routine& routine, const ir::Node& node, Queue& queue)
      : routine_(routine),
        node_(node),
        queue_(queue),
        body_(routine.bodies(node)[0], queue),
        carried_(node.attributes.integer("carried")),
        outputs_(node.outputs.size()),
        scanned_(node.outputs.size()) {}

  std::span<const Holder> run(std::span<const int64_t> settings, std::span<const Resident> inputs,
                              const std::atomic<bool>* cancelled) override {
    if (!number_.fact) number_.resize(routine_, std::make_shared<const ir::Fact>(element::i64, ir::Dims{}));
    arguments_.assign(inputs.begin(), inputs.end());
    arguments_[1] = number_.resident();
    bool goes_on = settings[1] != 0;
    for (round_ = 0; goes_on && round_ != settings[0]; ++round_) {
      queue_.write(*number_.memory.address().buffer, 0, std::as_bytes(std::span(&round_, 1)));
      // A round reads what the one before wrote.
      std::vector<Holder>& results = results_[round_ % 2];
      body_.run(arguments_, results, cancelled);
      for (size_t i = 0; i < carried_; ++i) arguments_[2 + i] = results[1 + i].resident();
      for (size_t i = carried_; i < outputs_.size(); ++i) append(i, results[1 + i].resident(), settings[0]);
      goes_on = is_true(results[0]);
    }
    for (size_t i = 0; i < outputs_.size(); ++i) {
      i < carried_ ? outputs_[i].assign(routine_, arguments_[2 + i], queue_) : finish_stack(i, inputs);
    }
    return outputs_;
  }

 private:
  bool is_true(const Holder& condition) {
    if (const std::optional<ir::Dims>& known = body_.graph().results[0]->inputs[0].fact().values; known == ir::Dims{1})
      return true;
    if (!condition_ || !has_shape(condition_, *condition.fact)) condition_ = tensor_for(*condition.fact);
    require(condition_.get_size() == 1, "Its condition must be one value, but is {}.", *condition.fact);
    queue_.read(*condition.memory.address().buffer, 0, memory_of(condition_));
    queue_.finish();
    return ir::to_reals(condition_)[0] != 0;
  }

  void append(size_t output, const Resident& item, int64_t limit) {
    if (round_ == 0) scanned_[output] = item.fact;
    require(item.fact->shape == scanned_[output]->shape, "A scanned value is {} in one round and {} in another.",
            *scanned_[output], *item.fact);
    require(item.fact->type.bitwidth() >= 8, "Values of {} cannot be scanned.", item.fact->type);
    const size_t bytes = bytes_of(*item.fact);
    Holder& stack = outputs_[output];
    if (!stack.fact || stack.memory.address().buffer->size() < (round_ + 1) * bytes) {
      // The number of rounds need not be known, so the stack doubles.
      Holder larger;
      larger.resize(routine_, stacked(*item.fact, std::min<uint64_t>(2 * round_ + 1, limit)));
      queue_copy(stack.memory.address(), larger.memory.address(), round_ * bytes, queue_);
      queue_.finish();
      stack = std::move(larger);
    }
    queue_copy(item.address, stack.memory.address() + round_ * bytes, bytes, queue_);
  }

  // With no rounds, what is unknown of the sizes is 0.
  void finish_stack(size_t output, std::span<const Resident> inputs) {
    if (round_ > 0) {
      outputs_[output].fact = stacked(*scanned_[output], round_);
      return;
    }
    std::vector<const ir::Fact*> facts;
    for (const Resident& input : inputs) facts.push_back(input.fact.get());
    const ir::Fact fact = ir::infer(node_, facts)[output];
    ir::Dims dims = fact.shape.value_or(ir::Dims{0});
    for (ir::Dim& dim : dims) dim = &dim == dims.data() ? 0 : dim.min();
    outputs_[output].resize(routine_, std::make_shared<const ir::Fact>(fact.type, dims));
  }

  static SharedFact stacked(const ir::Fact& item, int64_t count) {
    ir::Dims dims = *item.shape;
    dims.insert(dims.begin(), count);
    return std::make_shared<const ir::Fact>(item.type, std::move(dims));
  }

  const Routine& routine_;
  const ir::Node& node_;
  Queue& queue_;
  BodyRunner body_;
  const size_t carried_;
  int64_t round_ = 0;
  Holder number_;
  Tensor condition_;
  std::vector<Resident> arguments_;
  std::array<std::vector<Holder>, 2> results_;
  std::vector<Holder> outputs_;
  /// By output: what each round gives.
  std::vector<SharedFact> scanned_;
};

}  // namespace

std::unique_ptr<Control> make_control(const Routine& routine, const ir::Node& node, Queue& queue) {
  if (node.is("Loop")) return std::make_unique<Rounds>(routine, node, queue);
  return std::make_unique<Branches>(routine.bodies(node), queue);
}

}  // namespace tannin::runtime
