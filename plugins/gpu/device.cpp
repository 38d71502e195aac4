// The plugin's entry point: the devices and their properties.

#include <mutex>

#include "plugins/gpu/backend.hpp"
#include "plugins/gpu/driver/absence.hpp"
#include "system/error.hpp"

namespace tannin::gpu {
namespace {

std::shared_ptr<runtime::Ledger> ledger_for(const Hardware& hardware) {
  return std::make_shared<runtime::Ledger>(hardware.shares_host_memory ? runtime::Ledger::host() : nullptr,
                                           system::Room{"the memory of " + hardware.name, hardware.memory_bytes});
}

class Device final : public runtime::Device {
 public:
  /// `absence` says why the machine has no real GPU, and is empty if it has one.
  Device(Hardware hardware, std::string absence)
      : runtime::Device(ledger_for(hardware)), hardware_(std::move(hardware)), absence_(std::move(absence)) {}

  AnyMap properties() const override {
    const bool is_discrete = hardware_.kind == Hardware::Kind::discrete;
    const std::string_view note = is_stand_in() ? "CPU stand-in, not a GPU" : is_discrete ? "dGPU" : "iGPU";
    const std::map<std::string, uint64_t> bytes{
        {"cl_mem", ledger()->total()}, {"unknown", 0}, {"usm_device", 0}, {"usm_host", 0}, {"usm_shared", 0}};
    AnyMap properties{
        {"FULL_DEVICE_NAME", fmt::format("{} ({})", hardware_.name, note)},
        {"DEVICE_TYPE", is_discrete ? "discrete" : "integrated"},
        {"DEVICE_ARCHITECTURE", fmt::format("GPU: vendor={:#x}", static_cast<uint32_t>(hardware_.vendor))},
        {"OPTIMIZATION_CAPABILITIES", std::vector<std::string>{"FP32"}},
        {"RANGE_FOR_STREAMS", fmt::format("1 {}", throughput_streams)},
        {"RANGE_FOR_ASYNC_INFER_REQUESTS", fmt::format("1 {} 1", throughput_streams)},
        {"GPU_PLATFORM", hardware_.platform_name},
        {"GPU_DRIVER_VERSION", hardware_.driver_version},
        {"GPU_EXECUTION_UNITS_COUNT", hardware_.compute_units},
        {"GPU_DEVICE_TOTAL_MEM_SIZE", hardware_.memory_bytes},
        {"GPU_DEVICE_MAX_ALLOC_MEM_SIZE", hardware_.largest_buffer},
        {"GPU_MEMORY_STATISTICS", bytes},
    };
    if (!absence_.empty()) properties["GPU_STAND_IN_REASON"] = absence_;
    return properties;
  }

  bool is_stand_in() const override { return hardware_.kind == Hardware::Kind::stand_in; }

  // A context costs a real driver much time and memory, so listing the devices makes none.
  std::unique_ptr<runtime::Backend> open(const runtime::Settings& settings) override {
    const std::scoped_lock lock(mutex_);
    if (!context_) context_ = std::make_shared<Context>(hardware_, ledger());
    return make_backend(*context_, settings);
  }

 private:
  Hardware hardware_;
  std::string absence_;
  std::mutex mutex_;
  std::shared_ptr<Context> context_;
};

runtime::Discovery discover() {
  std::vector<Hardware> usable;
  std::string refusals;
  for (Hardware& hardware : find_hardware()) {
    if (const std::string shortcoming = hardware.shortcoming(); !shortcoming.empty()) {
      refusals += fmt::format("{}{} cannot be used: {}.", refusals.empty() ? "" : " ", hardware.name, shortcoming);
    } else {
      usable.push_back(std::move(hardware));
    }
  }
  const bool has_gpu = !usable.empty() && usable.front().kind != Hardware::Kind::stand_in;
  const std::string absence = has_gpu ? "" : refusals.empty() ? explain_absence() : refusals;
  runtime::Discovery discovery;
  for (Hardware& hardware : usable) discovery.devices.push_back(std::make_shared<Device>(std::move(hardware), absence));
  if (usable.empty()) discovery.absence = absence;
  return discovery;
}

}  // namespace
}  // namespace tannin::gpu

void tannin_discover(tannin::runtime::Discovery& discovery) { discovery = tannin::gpu::discover(); }
