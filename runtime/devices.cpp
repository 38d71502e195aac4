#include "runtime/devices.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "frontend/numbers.hpp"
#include "system/error.hpp"
#include "system/library.hpp"
#include "system/process.hpp"
#include "system/text.hpp"

namespace tannin::runtime {
namespace {

constexpr std::array<std::string_view, 6> kinds{"CPU", "GPU", "REFERENCE", "AUTO", "MULTI", "HETERO"};
/// The kinds before this position have a plugin; the rest choose among those.
constexpr size_t plugin_count = 3;

size_t position_of(std::string_view kind) { return std::ranges::find(kinds, kind) - kinds.begin(); }

Discovery discover(std::string_view kind) {
  const std::string plugin = "tannin_" + lower_case(kind);
  Discovery discovery;
  try {
    void* entry = system::load_sibling_symbol(plugin, "tannin_discover");
    reinterpret_cast<decltype(&tannin_discover)>(entry)(discovery);
  } catch (const Exception& error) {
    discovery = {.absence = fmt::format("Its plugin did not load: {}", error.what())};
    if (discovery.absence.contains("libOpenCL")) {
      discovery.absence += ". The OpenCL loader is missing: install ocl-icd-libopencl1, and your GPU's OpenCL driver.";
    } else if (discovery.absence.contains(plugin + ".so: cannot open")) {
      discovery.absence += ". Install a build of Tannin that has it.";
    }
  }
  return discovery;
}

const Discovery& devices_of(std::string_view kind) {
  // Never destroyed: a driver may be gone by the time that static objects are.
  static auto& found = *new std::array<Discovery, plugin_count>;
  static std::array<std::once_flag, plugin_count> searched;
  const size_t position = position_of(kind);
  std::call_once(searched.at(position), [&] { found[position] = discover(kind); });
  if (kind != "GPU") return found[position];
  static const int generation = system::process_generation();
  static const auto& forked = *new Discovery{.absence = gpu_after_fork};
  if (generation != system::process_generation() && !found[position].devices.empty()) return forked;
  return found[position];
}

std::vector<NamedDevice> named_devices_of(std::string_view kind) {
  const auto& devices = devices_of(kind).devices;
  std::vector<NamedDevice> named;
  named.reserve(devices.size());
  for (const auto& device : devices) {
    named.push_back({devices.size() == 1 ? std::string(kind) : fmt::format("{}.{}", kind, named.size()), device});
  }
  return named;
}

/// One device, such as "GPU.1".
struct Address {
  explicit Address(std::string_view name) : kind(device_kind(name)) {
    require(position_of(kind) < plugin_count && !name.contains(':'),
            "'{:.80}' is not the name of one device, such as CPU or GPU.1.", name);
    // MULTI's lists may give a device a number of requests, as in CPU(4).
    name = name.substr(0, name.find('('));
    if (name.size() == kind.size()) return;
    const auto place = [&] { return fmt::format("The number in the device name '{:.80}'", name); };
    number = with_context(place, [&] { return frontend::parse_integer(name.substr(kind.size() + 1)); });
  }

  bool exists() const { return number.value_or(0) >= 0 && number.value_or(0) < std::ssize(devices_of(kind).devices); }

  NamedDevice device() const {
    const std::vector<NamedDevice> devices = named_devices_of(kind);
    if (devices.empty()) fail("There is no {} device. {}", kind, devices_of(kind).absence);
    if (!exists())
      fail("There is no device {}.{}. This machine has {}.", kind, *number, join(available_devices(), ", "));
    return devices[number.value_or(0)];
  }

  bool covers(const NamedDevice& other) const {
    return kind == device_kind(other.name) && (!number || (exists() && device().device == other.device));
  }

  std::string kind;
  std::optional<int64_t> number;
};

/// The devices of the list that exist, or else all that it does not exclude with a '-'. Looking no further than the
/// first `most` saves loading plugins.
std::vector<NamedDevice> choose_among(std::string_view list, bool needs_all, size_t most) {
  std::vector<Address> wanted;
  std::vector<Address> excluded;
  for (const std::string_view entry : split(list, ',')) {
    entry.starts_with('-') ? excluded.emplace_back(entry.substr(1)) : wanted.emplace_back(entry);
  }
  for (const Address& address : wanted) {
    if (needs_all) address.device();
  }
  std::vector<NamedDevice> chosen;
  for (const Address& address : wanted.empty() ? std::vector{Address("GPU"), Address("CPU")} : wanted) {
    const auto bars_kind = [&](const Address& other) { return other.kind == address.kind && !other.number; };
    if (chosen.size() >= most || std::ranges::any_of(excluded, bars_kind)) continue;
    const std::vector<NamedDevice> devices = named_devices_of(address.kind);
    for (const NamedDevice& device : devices) {
      // A stand-in is only used by its number, or for a GPU that is asked for where there is none.
      const bool suits =
          !device.device->is_stand_in() || address.number || (!wanted.empty() && devices[0].device->is_stand_in());
      const auto covers = [&](const Address& other) { return other.covers(device); };
      if (suits && covers(address) && std::ranges::none_of(excluded, covers) &&
          !std::ranges::contains(chosen, device.name, &NamedDevice::name)) {
        chosen.push_back(device);
      }
    }
  }
  if (!chosen.empty()) return chosen;
  if (!wanted.empty()) wanted.front().device();
  // Where there is no CPU plugin, a stand-in is all there is.
  if (list.empty()) return {Address(Address("GPU").exists() ? "GPU" : "CPU").device()};
  fail("The list '{:.80}' leaves no device to run on. This machine has {}.", list, join(available_devices(), ", "));
}

std::vector<NamedDevice> choose(std::string_view name, size_t most) {
  const std::string kind = device_kind(name);
  if (position_of(kind) < plugin_count) return {Address(name).device()};
  const std::string_view list = name.substr(std::min(kind.size(), name.size()));
  require(list.empty() || list.starts_with(':'), "'{:.80}' is not a device list such as {}:GPU,CPU.", name, kind);
  std::vector<NamedDevice> chosen = choose_among(list.empty() ? list : list.substr(1), kind == "HETERO", most);
  // What the first device has no kernel for runs on the host anyway.
  if (kind == "HETERO") chosen.resize(1);
  return chosen;
}

}  // namespace

std::string device_kind(std::string_view name) {
  if (name.empty()) return "AUTO";
  const auto kind = std::ranges::find(kinds, lower_case(name.substr(0, name.find_first_of(".:("))), lower_case);
  require(kind != kinds.end(),
          "There is no device called '{:.80}'. Use CPU, GPU, GPU.<n>, AUTO or a list such as AUTO:GPU,CPU.", name);
  return std::string(*kind);
}

NamedDevice choose_device(std::string_view name) { return choose(name, 1).front(); }

std::vector<NamedDevice> choose_devices(std::string_view name) { return choose(name, SIZE_MAX); }

std::shared_ptr<Device> find_device(std::string_view name) { return choose_device(name).device; }

std::vector<std::string> available_devices() {
  std::vector<std::string> names;
  for (const std::string_view kind : {"CPU", "GPU"}) {
    for (NamedDevice& device : named_devices_of(kind)) names.push_back(std::move(device.name));
  }
  return names;
}

}  // namespace tannin::runtime
