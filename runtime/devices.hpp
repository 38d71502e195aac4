#pragma once

// Device names: CPU, GPU, GPU.<n>, REFERENCE (never listed), and AUTO, MULTI or HETERO with an optional list of those.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/plugin.hpp"

namespace tannin::runtime {

inline constexpr const char* gpu_after_fork =
    "The GPU's driver was loaded before this process was forked, and does not work in the child. Name the CPU in the "
    "parent, and first use the GPU after the fork; or start the process with spawn.";

struct NamedDevice {
  /// As `available_devices` lists it.
  std::string name;
  std::shared_ptr<Device> device;
};

/// The device that a name stands for; its plugin is loaded on first use. Throws, saying why and what to do, if there is
/// none. Any thread may call it.
NamedDevice choose_device(std::string_view name);
/// The same, but for AUTO or MULTI every device that the list allows, best first. In a list, GPU stands for all GPUs.
std::vector<NamedDevice> choose_devices(std::string_view name);
std::shared_ptr<Device> find_device(std::string_view name);

/// Several devices of one kind are numbered: CPU, GPU.0, GPU.1.
std::vector<std::string> available_devices();

/// The name in upper case, up to its number or list: GPU for "gpu.1", AUTO for "AUTO:GPU,CPU" and for "". Throws if
/// there is no such kind. It loads no plugin.
std::string device_kind(std::string_view name);

}  // namespace tannin::runtime
