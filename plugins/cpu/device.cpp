// The CPU as a device: its settings, its queue, and the choice of a family for each node.

#include "plugins/cpu/epilogue.hpp"
#include "plugins/cpu/family.hpp"
#include "plugins/cpu/team.hpp"
#include "plugins/cpu/weights.hpp"
#include "runtime/host_memory.hpp"
#include "system/error.hpp"
#include "system/processor.hpp"

namespace tannin::cpu {
namespace {

using runtime::Buffer;
using runtime::Ledger;
using runtime::Settings;

const Family* family_of(const ir::Node& node) {
  const ir::Call call(node);
  for (const Family* family :
       {&chain_family, &copy_family, &matmul_family, &convolution_family, &pooling_family, &normalize_family,
        &attention_family, &softmax_family, &reduce_family, &resize_family, &gather_family, &sampling_family,
        &scatter_family, &elements_family, &scan_family, &top_k_family, &recurrence_family, &frame_family}) {
    if (family->supports(call)) return family;
  }
  return nullptr;
}

class CpuKernel final : public runtime::Kernel {
 public:
  CpuKernel(const ir::Node& node, const Machine& machine, const std::shared_ptr<WeightStore>& weights)
      : machine_(machine),
        weights_(weights),
        recipe_(family_of(node)->create(ir::Call(node), *weights)),
        residual_(Epilogue::overwritable_input(node)) {}

  std::unique_ptr<runtime::Task> prepare(const Operands& operands) const override {
    std::unique_ptr<Job> job = recipe_.prepare(machine_, operands);
    job->node = &operands.call.node();
    return job;
  }
  bool keeps_input(int index) const override { return index == recipe_.kept_input; }
  bool takes_row_strides() const override { return recipe_.takes_row_strides; }
  bool may_overwrite(int index) const override { return index < recipe_.overwritable_inputs || index == residual_; }

 private:
  Machine machine_;
  std::shared_ptr<const WeightStore> weights_;
  Recipe recipe_;
  std::optional<int> residual_;
};

class CpuQueue final : public runtime::HostQueue {
 public:
  CpuQueue(int threads, const std::shared_ptr<Ledger>& ledger, runtime::Seating& seating)
      : team_(threads, ledger, &seating) {}

  void run(std::span<runtime::Task* const> tasks, std::span<std::chrono::nanoseconds> times) override {
    stages_.clear();
    for (const runtime::Task* task : tasks) {
      for (const Stage& stage : job_of(task).stages()) stages_.push_back(&stage);
    }
    const auto failed_layer = [&] {
      const auto has_failed = [&](const runtime::Task* task) {
        return std::ranges::any_of(job_of(task).stages(),
                                   [&](const Stage& stage) { return &stage == team_.failed_stage(); });
      };
      return job_of(*std::ranges::find_if(tasks, has_failed)).node->to_string();
    };
    if (times.empty()) return with_context(failed_layer, [&] { team_.run(stages_); });

    moments_.assign(stages_.size() + 1, std::chrono::steady_clock::now());
    with_context(failed_layer, [&] { team_.run(stages_, std::span(moments_).subspan(1)); });
    for (size_t task = 0, first = 0; task < times.size(); ++task) {
      const size_t last = first + job_of(tasks[task]).stages().size();
      times[task] = moments_[last] - moments_[std::exchange(first, last)];
    }
  }

 private:
  static const Job& job_of(const runtime::Task* task) { return static_cast<const Job&>(*task); }

  Team team_;
  std::vector<const Stage*> stages_;
  std::vector<std::chrono::steady_clock::time_point> moments_;
};

class CpuBackend final : public runtime::Backend {
 public:
  CpuBackend(const Settings& settings, const system::Processor& processor, std::shared_ptr<Ledger> device)
      : Backend(std::move(device), settings),
        seating_(settings, processor),
        settings_(seating_.settings()),
        machine_{settings_.threads / settings_.streams, processor.l1_bytes, processor.l2_bytes, !settings.accuracy} {}

  bool supports(const ir::Node& node) const override { return family_of(node) != nullptr; }

  bool supports_epilogue(const ir::Node& node, const ir::Chain& epilogue) const override {
    const Family* family = family_of(node);
    return family != nullptr && family->takes_epilogue != nullptr && family->takes_epilogue(ir::Call(node)) &&
           Epilogue::can_apply(epilogue);
  }

  runtime::Kernels create(std::span<const ir::Node* const> nodes) override {
    const auto weights = std::make_shared<WeightStore>(machine_);
    std::vector<std::unique_ptr<runtime::Kernel>> kernels;
    kernels.reserve(nodes.size());
    for (const ir::Node* node : nodes) kernels.push_back(std::make_unique<CpuKernel>(*node, machine_, weights));
    return {std::move(kernels), weights->bytes(),
            [this, weights] { weights->fill(settings_.compile_threads, ledger()); }};
  }

  std::unique_ptr<Buffer> upload(const ir::Constant& constant) override {
    return upload_in_parallel(constant, settings_.compile_threads, ledger());
  }
  std::unique_ptr<Buffer> allocate(size_t bytes, runtime::Purpose purpose) override {
    return allocate_host_buffer(bytes, ledger(), purpose);
  }
  std::unique_ptr<Buffer> borrow(std::span<std::byte> memory) override { return runtime::borrow_host_buffer(memory); }
  std::unique_ptr<runtime::Queue> make_queue() override {
    return std::make_unique<CpuQueue>(machine_.threads, ledger(), seating_);
  }

  size_t largest_buffer() const override { return std::numeric_limits<int64_t>::max(); }
  Settings settings() const override { return settings_; }

 private:
  runtime::Seating seating_;
  Settings settings_;
  Machine machine_;
};

class CpuDevice final : public runtime::Device {
 public:
  AnyMap properties() const override {
    const std::string threads = std::to_string(system::describe_processor().threads);
    std::vector<std::string> capabilities{"FP32", "WINOGRAD", "EXPORT_IMPORT"};
    if (simd::extensions.has_bf16) capabilities.emplace_back("BF16");
    if (simd::multiplies_bytes) capabilities.emplace_back("INT8");
    return {{"FULL_DEVICE_NAME", system::processor_name()},
            {"DEVICE_ARCHITECTURE", system::processor_architecture()},
            {"DEVICE_TYPE", "integrated"},
            {"OPTIMIZATION_CAPABILITIES", capabilities},
            {"RANGE_FOR_STREAMS", "1 " + threads},
            {"RANGE_FOR_ASYNC_INFER_REQUESTS", "1 " + threads + " 1"},
            {"CPU_INSTRUCTION_SET", std::string(simd::instruction_set)}};
  }

  std::unique_ptr<runtime::Backend> open(const Settings& settings) override {
    return std::make_unique<CpuBackend>(settings, system::describe_processor(), ledger());
  }
};

}  // namespace
}  // namespace tannin::cpu

void tannin_discover_cpu(tannin::runtime::Discovery& discovery, tannin::cpu::Extensions extensions) {
  tannin::cpu::simd::extensions = extensions;
  discovery.devices.push_back(std::make_shared<tannin::cpu::CpuDevice>());
}
