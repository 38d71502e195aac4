#include "plugins/gpu/backend.hpp"

#include <CL/cl_ext.h>

#include "plugins/gpu/driver/queue.hpp"
#include "plugins/gpu/driver/tensors.hpp"
#include "plugins/gpu/weights.hpp"
#include "system/error.hpp"

namespace tannin::gpu {
namespace {

using tannin::hint::Priority;

class Backend final : public runtime::Backend {
 public:
  Backend(const Context& device, runtime::Settings settings, const std::optional<Experiment>& experiment)
      : runtime::Backend(device.ledger(), settings),
        context_(device, ledger()),
        settings_(std::move(settings)),
        experiment_(experiment) {
    if (settings_.streams == 0) settings_.streams = settings_.throughput ? throughput_streams : 1;
    if (settings_.threads == 0) settings_.threads = settings_.streams;
    // A wrong name is refused even if the model has no use for a unit.
    matrix_units(context_.hardware(), element::f32, setting(settings_, matrix_unit, "AUTO"));
    take_hint(hint::queue_priority, "cl_khr_priority_hints", CL_QUEUE_PRIORITY_KHR);
    take_hint(hint::queue_throttle, "cl_khr_throttle_hints", CL_QUEUE_THROTTLE_KHR);
  }

  bool supports(const ir::Node& node) const override { return family_of(node) != nullptr; }

  bool supports_epilogue(const ir::Node& node, const ir::Chain& epilogue) const override {
    const Family* family = family_of(node);
    return family != nullptr && family->takes_epilogue && Output::can_apply(node, epilogue);
  }

  runtime::Kernels create(std::span<const ir::Node* const> nodes) override {
    const auto workshop = std::make_shared<Workshop>(context_, settings_, experiment_);
    std::vector<std::unique_ptr<runtime::Kernel>> kernels(nodes.size());
    workshop->in_parallel(nodes.size(), [&](size_t i) {
      const ir::Node& node = *nodes[i];
      const Family* family = family_of(node);
      if (family == nullptr) fail("The GPU has no kernel for {}.", node);
      kernels[i] = with_context([&] { return node.to_string(); }, [&] { return family->create(node, *workshop); });
    });
    return {std::move(kernels), workshop->weight_bytes(), [this, workshop] { load(*workshop); }};
  }

  BufferPointer upload(const ir::Constant& constant) override { return gpu::upload(context_, constant); }
  BufferPointer allocate(size_t bytes, runtime::Purpose purpose) override { return context_.allocate(bytes, purpose); }
  BufferPointer borrow(std::span<std::byte> /*memory*/) override { return nullptr; }
  BufferPointer wrap(const Tensor& tensor, bool is_written) override { return gpu::wrap(context_, tensor, is_written); }
  Tensor host_tensor(element::Type type, const Shape& shape) override {
    return gpu::host_tensor(context_, type, shape);
  }
  std::unique_ptr<runtime::Queue> make_queue() override {
    return gpu::make_queue(context_, settings_.profiling, queue_hints_);
  }

  size_t largest_buffer() const override { return context_.hardware().largest_buffer; }
  int64_t row_alignment() const override { return packed_run; }
  runtime::Settings settings() const override { return settings_; }
  std::vector<std::string> notices() const override { return {notices_.begin(), notices_.end()}; }
  bool optimizes() const override { return !experiment_; }
  bool is_sanitized() const override { return context_.hardware().is_simulated(); }

  runtime::Binaries binaries() const override {
    runtime::Binaries all;
    for (const std::shared_ptr<const Program>& program : programs_) all[program->key()] = program->binary();
    return all;
  }

 private:
  // Both extensions number their levels alike.
  void take_hint(const Property<Priority>& property, std::string_view extension, cl_queue_properties key) {
    const Priority level = setting(settings_, property, Priority::MEDIUM);
    if (level == Priority::MEDIUM) return;
    if (context_.hardware().has(extension)) {
      queue_hints_.push_back(key);
      queue_hints_.push_back(level == Priority::HIGH ? CL_QUEUE_PRIORITY_HIGH_KHR : CL_QUEUE_PRIORITY_LOW_KHR);
    } else {
      notices_.insert(fmt::format("{}={} has no effect: the driver lacks {}.", property.name(),
                                  Any(level).as<std::string>(), extension));
    }
  }

  void load(Workshop& workshop) {
    for (std::shared_ptr<const Program>& program : workshop.load()) programs_.insert(std::move(program));
    notices_.insert(workshop.notices().begin(), workshop.notices().end());
  }

  Context context_;
  runtime::Settings settings_;
  std::optional<Experiment> experiment_;
  std::vector<cl_queue_properties> queue_hints_;
  std::set<std::shared_ptr<const Program>> programs_;
  std::set<std::string> notices_;
};

}  // namespace

std::unique_ptr<runtime::Backend> make_backend(const Context& device, const runtime::Settings& settings,
                                               const std::optional<Experiment>& experiment) {
  return std::make_unique<Backend>(device, settings, experiment);
}

}  // namespace tannin::gpu
