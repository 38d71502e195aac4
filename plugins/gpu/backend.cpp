#include "plugins/gpu/backend.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <set>
#include <thread>
#include <utility>

#include "plugins/gpu/driver/queue.hpp"
#include "plugins/gpu/family.hpp"
#include "plugins/gpu/weights.hpp"
#include "system/error.hpp"

namespace tannin::gpu {
namespace {

// Each holds a compiler or a layer's weights in memory.
constexpr size_t most_workers = 16;

/// Calls `work` with each index below `count`. Once one throws no more are started, and its exception is passed on.
void in_parallel(size_t count, size_t workers, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  const auto drain = [&] {
    try {
      for (size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (size_t i = 1; i < std::min(workers, count); ++i) others.push_back(std::async(std::launch::async, drain));
  drain();
  for (std::future<void>& other : others) other.get();
}

class Backend final : public runtime::Backend {
 public:
  Backend(const Context& device, runtime::Settings settings)
      : runtime::Backend(device.ledger(), settings),
        context_(std::make_unique<Context>(device, ledger())),
        settings_(std::move(settings)) {
    if (settings_.streams == 0) settings_.streams = settings_.throughput ? throughput_streams : 1;
    workers_ =
        std::min<size_t>(settings_.threads > 0 ? settings_.threads : std::thread::hardware_concurrency(), most_workers);
    // Oclgrind crashes if two threads call it at once.
    if (is_sanitized()) workers_ = 1;
    if (settings_.threads == 0) settings_.threads = settings_.streams;
  }

  bool supports(const ir::Node& node) const override { return family_of(node) != nullptr; }

  bool supports_epilogue(const ir::Node& node, const ir::Chain& epilogue) const override {
    const Family* family = family_of(node);
    return family != nullptr && family->takes_epilogue && Output::can_apply(node, epilogue);
  }

  runtime::Kernels create(std::span<const ir::Node* const> nodes) override {
    const auto workshop = std::make_shared<Workshop>(*context_, settings_);
    std::vector<std::unique_ptr<runtime::Kernel>> kernels(nodes.size());
    in_parallel(nodes.size(), workers_, [&](size_t i) {
      const ir::Node& node = *nodes[i];
      const Family* family = family_of(node);
      if (family == nullptr) fail("The GPU has no kernel for {}.", node);
      kernels[i] = with_context([&] { return node.to_string(); }, [&] { return family->create(node, *workshop); });
    });
    return {std::move(kernels), workshop->weight_bytes(), [this, workshop] { load(*workshop); }};
  }

  BufferPointer upload(const ir::Constant& constant) override { return gpu::upload(*context_, constant); }
  BufferPointer allocate(size_t bytes, runtime::Purpose purpose) override { return context_->allocate(bytes, purpose); }
  BufferPointer borrow(std::span<std::byte> /*memory*/) override { return nullptr; }
  std::unique_ptr<runtime::Queue> make_queue() override { return gpu::make_queue(*context_, settings_.profiling); }

  size_t largest_buffer() const override { return context_->hardware().largest_buffer; }
  runtime::Settings settings() const override { return settings_; }
  bool is_sanitized() const override { return context_->hardware().platform_name == "Oclgrind"; }

  runtime::Binaries binaries() const override {
    runtime::Binaries all;
    for (const std::shared_ptr<Program>& program : programs_) all[program->key()] = program->binary();
    return all;
  }

 private:
  void load(Workshop& workshop) {
    in_parallel(workshop.fillings().size(), workers_,
                [&](size_t i) { std::exchange(workshop.fillings()[i], nullptr)(); });
    const std::vector<std::shared_ptr<Program>>& programs = workshop.programs();
    const std::shared_ptr<const runtime::Binaries> imported = settings_.binaries.lock();
    in_parallel(programs.size(), workers_,
                [&](size_t i) { programs[i]->build(settings_.cache_folder, imported.get()); });
    programs_.insert(programs.begin(), programs.end());
  }

  std::unique_ptr<Context> context_;
  std::set<std::shared_ptr<Program>> programs_;
  runtime::Settings settings_;
  size_t workers_;
};

}  // namespace

std::unique_ptr<runtime::Backend> make_backend(const Context& device, const runtime::Settings& settings) {
  return std::make_unique<Backend>(device, settings);
}

}  // namespace tannin::gpu
