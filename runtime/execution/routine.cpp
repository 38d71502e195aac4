#include "runtime/execution/routine.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "system/error.hpp"

namespace tannin::runtime {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr bool is_sanitized_build = true;
#else
constexpr bool is_sanitized_build = false;
#endif

bool can_borrow(Backend& backend) {
  std::array<std::byte, 8> probe{};
  return backend.borrow(probe) != nullptr;
}

ir::Constant::Reader reader_of(const Buffer& buffer, Backend& backend) {
  return [&](size_t offset, std::span<std::byte> destination) {
    const std::unique_ptr<Queue> queue = backend.make_queue();
    queue->read(buffer, offset, destination);
    queue->finish();
  };
}

ir::Graph optimized(ir::Graph graph, const Backend& backend, const passes::Precision& precision) {
  backend.optimizes() || precision.type != element::f32 ? passes::optimize(graph, backend, precision) : graph.sort();
  return graph;
}

}  // namespace

Routine::Routine(ir::Graph graph, Backend& backend, const ProgramOptions& options, Ports ports)
    : graph_(optimized(std::move(graph), backend, options.precision)),
      backend_(backend),
      ports_(ports),
      // The caller's tensors have no guard bytes.
      shares_memory_(!options.checked && can_borrow(backend)),
      is_sanitized_(is_sanitized_build || backend.is_sanitized()),
      is_guarded_(options.checked && !is_sanitized_),
      assignments_(schedule(graph_, backend)),
      first_ids_{0} {
  for (const auto& node : graph_.nodes()) first_ids_.push_back(first_ids_.back() + std::ssize(node->outputs));
  check_static_sizes();
  find_variables();
  create_kernels();
  for (const auto& node : graph_.nodes()) bodies_.push_back(compile_bodies(*node, backend, options));
  segments_ = make_segments(*this, kernels_);
  keep_constants();
}

Routine::~Routine() = default;

void Routine::check_size(ir::Value value, const ir::Fact& fact, size_t bytes) const {
  if (bytes <= backend_.largest_buffer()) return;
  fail(
      "{}: Its tensor {} takes {} bytes, but the largest buffer on this device has {}. Use a smaller input or batch, "
      "or another device.",
      *value.node, fact, bytes, backend_.largest_buffer());
}

void Routine::check_static_sizes() const {
  const auto is_kernel = [&](const ir::Use& use) { return assignment(*use.node).placement == Placement::device; };
  for (const auto& node : graph_.nodes()) {
    for (int i = 0; i < std::ssize(node->outputs) && !node->is("Constant"); ++i) {
      const auto& [fact, names, uses, traces] = node->outputs[i];
      if (fact.is_static() && (is_kernel({node.get(), 0}) || std::ranges::any_of(uses, is_kernel))) {
        check_size(node->output(i), fact, ir::byte_size(fact.type, product(*fact.shape).value()));
      }
    }
  }
}

void Routine::find_variables() {
  const auto find = [&](const ir::Node& node) {
    return std::ranges::find(variables_, node.attributes.text("variable_id"), &Variable::name);
  };
  for (const auto& node : graph_.nodes()) {
    if (!node->is("ReadValue")) continue;
    const auto known = find(*node);
    if (known == variables_.end()) {
      variables_.push_back({node->attributes.text("variable_id"), node.get()});
    } else if (known->read->outputs[0].fact.to_string() != node->outputs[0].fact.to_string()) {
      fail("{}: It reads the variable '{}' as {}, but another layer as {}.", *node, known->name, node->outputs[0].fact,
           known->read->outputs[0].fact);
    }
  }
  for (const auto& node : graph_.nodes()) {
    if (!node->is("Assign")) continue;
    require(node->outputs[0].uses.empty(), "{}: Nothing may read its output.", *node);
    if (const auto variable = find(*node); variable != variables_.end()) {
      variable->assign = node->inputs[0].node == variable->read ? nullptr : node.get();
    }
  }
}

void Routine::create_kernels() {
  std::vector<const ir::Node*> nodes;
  for (const auto& node : graph_.nodes()) {
    if (assignment(*node).placement == Placement::device) nodes.push_back(node.get());
  }
  Kernels made = backend_.create(nodes);
  load_kernels_ = std::move(made.load);
  bytes_to_load_ = made.weight_bytes;
  kernels_.resize(graph_.nodes().size());
  for (size_t i = 0; i < nodes.size(); ++i) kernels_[nodes[i]->id] = std::move(made.list.at(i));
}

std::vector<bool> Routine::find_host_reads() const {
  std::vector<bool> is_read(value_count());
  for (const Segment& segment : segments_) {
    const auto host_reads = [&](int slot) { is_read[segment.slots[segment.slots[slot].owner].id] = true; };
    for (const Step& step : segment.steps) {
      for (size_t i = 0; i < step.inputs.size(); ++i) {
        if (step.reads[i] && step.reads_on_host(i)) host_reads(step.inputs[i]);
      }
    }
    std::ranges::for_each(segment.fetches, host_reads);
    std::ranges::for_each(segment.deliveries, host_reads, &Segment::Delivery::slot);
  }
  return is_read;
}

// Each constant ends up only where it is read: in a kernel, in a device buffer or in host memory.
void Routine::keep_constants() {
  for (const Segment& segment : segments_) {
    for (const Slot& slot : segment.slots) {
      if (slot.home != Home::constant || !slot.is_on_device) continue;
      const auto& contents = slot.value.fact().constant;
      const size_t bytes = ir::byte_size(contents->type(), contents->count());
      check_size(slot.value, slot.value.fact(), bytes);
      if (bytes != 0 && uploads_.emplace(slot.id, contents).second) bytes_to_load_ += bytes;
    }
  }

  const std::vector<bool> is_read_by_host = find_host_reads();
  constant_facts_.resize(value_count());
  for (const auto& node : graph_.nodes()) {
    if (!node->is("Constant")) continue;
    const int id = id_of(node->output());
    ir::Fact& fact = node->outputs[0].fact;
    const auto is_initial_value = [](const ir::Use& use) { return use.node->is("ReadValue"); };
    const bool is_at_hand = assignment(*node).is_planned_from[0] || fact.constant->count() <= ir::small_tensor_elements;
    if (!is_at_hand && fact.constant->stored_type() == element::f32) f32_weight_bytes_ += fact.constant->stored_bytes();
    if (is_at_hand) {
      fact.constant = std::make_shared<const ir::Constant>(fact.constant->tensor());
    } else if (is_read_by_host[id] || std::ranges::any_of(node->outputs[0].uses, is_initial_value)) {
      host_constants_.push_back(node.get());
      if (shares_memory_) bytes_to_load_ += ir::byte_size(fact.type, fact.constant->count());
    } else {
      fact.constant = nullptr;
    }
    publish(*node);
  }
}

void Routine::publish(ir::Node& constant) {
  const ir::Fact& fact = constant.outputs[0].fact;
  constant.attributes.set("value", fact.constant);
  constant_facts_[id_of(constant.output())] = std::make_shared<const ir::Fact>(fact);
}

size_t Routine::bytes_to_load() const {
  size_t bytes = bytes_to_load_;
  for (const Body& body : bodies_ | std::views::join) bytes += body.routine ? body.routine->bytes_to_load() : 0;
  return bytes;
}

void Routine::load() {
  if (load_kernels_) std::exchange(load_kernels_, nullptr)();
  constant_buffers_.resize(value_count());
  for (auto& [id, contents] : uploads_) {
    const Buffer& buffer = *(constant_buffers_[id] = backend_.upload(*contents));
    if (contents->type() == contents->stored_type()) contents->relocate(reader_of(buffer, backend_));
    contents = nullptr;
  }
  uploads_.clear();
  for (Segment& segment : segments_) {
    for (Slot& slot : segment.slots) slot.constant = constant_buffers_[slot.id].get();
  }
  host_weights_ = {shares_memory_ ? backend_.ledger() : Ledger::host(), Purpose::weights, 0};
  for (ir::Node* node : host_constants_) {
    std::shared_ptr<const ir::Constant>& contents = node->outputs[0].fact.constant;
    host_weights_.resize(host_weights_.bytes() + ir::byte_size(contents->type(), contents->count()));
    const auto held = std::make_shared<const ir::Constant>(contents->tensor());
    if (held->type() == contents->stored_type()) contents->relocate(std::bind_front(&ir::Constant::read_stored, held));
    contents = held;
    publish(*node);
  }
  bytes_to_load_ = 0;
  for (const Body& body : bodies_ | std::views::join) {
    if (body.routine) body.routine->load();
  }
}

}  // namespace tannin::runtime
