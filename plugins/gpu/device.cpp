// The plugin's entry point: the devices and their properties.

#include <mutex>

#include "plugins/gpu/backend.hpp"
#include "plugins/gpu/driver/absence.hpp"
#include "plugins/gpu/driver/tensors.hpp"
#include "runtime/sharing.hpp"
#include "system/error.hpp"

namespace tannin::gpu {
namespace {

std::shared_ptr<runtime::Ledger> ledger_for(const Hardware& hardware) {
  return std::make_shared<runtime::Ledger>(hardware.shares_host_memory ? runtime::Ledger::host() : nullptr,
                                           system::Room{"the memory of " + hardware.name, hardware.memory_bytes});
}

/// f16 and bf16 are stored and widened on any device. They count where the device has arithmetic for them.
std::map<std::string, uint64_t> billions_of_operations(const Hardware& hardware) {
  const auto rate = static_cast<uint64_t>(2e-9 * hardware.peak_rate);
  std::map<std::string, uint64_t> rates{{"f32", rate}};
  if (hardware.has("cl_khr_fp16")) rates["f16"] = rate;
  for (const element::Type type : {element::f16, element::bf16}) {
    const std::vector<MatrixUnit> units = matrix_units(hardware, type);
    if (!units.empty() && units[0].speedup > 1) rates[type.to_string()] = rate * units[0].speedup;
  }
  return rates;
}

std::vector<std::string> capabilities(const Hardware& hardware) {
  const std::map<std::string, uint64_t> rates = billions_of_operations(hardware);
  std::vector<std::string> names{"FP32"};
  if (rates.contains("f16")) names.emplace_back("FP16");
  if (rates.contains("bf16")) names.emplace_back("BF16");
  names.insert(names.end(), {"WINOGRAD", "EXPORT_IMPORT"});
  return names;
}

class Device final : public runtime::Device, public runtime::Sharing {
 public:
  /// `absence` says why the machine has no real GPU, and is empty if it has one.
  Device(Hardware hardware, std::string absence)
      : runtime::Device(ledger_for(hardware)), hardware_(std::move(hardware)), absence_(std::move(absence)) {}

  /// The same device in the user's context.
  Device(const Device& device, cl_context context)
      : runtime::Device(device.ledger()), hardware_(device.hardware_), absence_(device.absence_) {
    context_.emplace(hardware_, ledger(), context);
  }

  AnyMap properties() const override {
    const bool is_discrete = hardware_.kind == Hardware::Kind::discrete;
    const std::string_view note = is_stand_in() ? "CPU stand-in, not a GPU" : is_discrete ? "dGPU" : "iGPU";
    const std::map<std::string, uint64_t> bytes{
        {"cl_mem", ledger()->total()}, {"unknown", 0}, {"usm_device", 0}, {"usm_host", 0}, {"usm_shared", 0}};
    AnyMap properties{
        {"FULL_DEVICE_NAME", fmt::format("{} ({})", hardware_.name, note)},
        {"DEVICE_TYPE", is_discrete ? "discrete" : "integrated"},
        {"DEVICE_ARCHITECTURE", fmt::format("GPU: vendor={:#x}", static_cast<uint32_t>(hardware_.vendor))},
        {"OPTIMIZATION_CAPABILITIES", capabilities(hardware_)},
        {"DEVICE_UUID", hardware_.uuid()},
        {"DEVICE_GOPS", billions_of_operations(hardware_)},
        {"OPTIMAL_BATCH_SIZE", 1},
        {"MAX_BATCH_SIZE", 1},
        {"GPU_UARCH_VERSION", hardware_.generation()},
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

  std::unique_ptr<runtime::Backend> open(const runtime::Settings& settings) override {
    return make_backend(own_context(), settings);
  }

  Sharing* sharing() override { return this; }
  void* context() override { return own_context().handle(); }

  std::shared_ptr<runtime::Device> in_context(void* context, int position) override {
    auto* const given = static_cast<cl_context>(context);
    std::vector<cl_device_id> devices(query<cl_uint>(clGetContextInfo, given, CL_CONTEXT_NUM_DEVICES));
    require(position >= 0 && position < std::ssize(devices),
            "The OpenCL context has {} devices, so none at position {}.", devices.size(), position);
    check(clGetContextInfo(given, CL_CONTEXT_DEVICES, devices.size() * sizeof(cl_device_id),
                           static_cast<void*>(devices.data()), nullptr),
          "list a context's devices");
    return devices[position] == hardware_.id ? std::make_shared<Device>(*this, given) : nullptr;
  }

  Tensor device_tensor(element::Type type, const Shape& shape, void* buffer) override {
    return gpu::device_tensor(own_context(), type, shape, static_cast<cl_mem>(buffer));
  }
  Tensor host_tensor(element::Type type, const Shape& shape) override {
    return gpu::host_tensor(own_context(), type, shape);
  }

 private:
  // A context costs a real driver much time and memory, so listing the devices makes none.
  const Context& own_context() {
    const std::scoped_lock lock(mutex_);
    return context_ ? *context_ : context_.emplace(hardware_, ledger());
  }

  Hardware hardware_;
  std::string absence_;
  std::mutex mutex_;
  std::optional<Context> context_;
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
