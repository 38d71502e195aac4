#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "plugins/gpu/driver/opencl.hpp"

namespace tannin::gpu {

/// An OpenCL device, as it describes itself.
struct Hardware {
  enum class Vendor : uint32_t { amd = 0x1002, nvidia = 0x10de, intel = 0x8086 };
  /// Best first.
  enum class Kind : uint8_t { discrete, integrated, stand_in };

  Hardware(cl_platform_id platform, cl_device_id device);

  /// Why the kernels cannot run on it; empty if they can.
  std::string shortcoming() const;
  bool has(std::string_view extension) const;
  bool is_simulated() const { return platform_name == "Oclgrind"; }
  /// These are "unknown" unless the driver tells.
  std::string uuid() const;
  std::string generation() const;

  cl_platform_id platform;
  cl_device_id id;
  std::string name;
  std::string platform_name;
  std::string driver_version;
  std::string extensions;
  Vendor vendor;
  Kind kind;
  bool shares_host_memory;
  /// Division and square roots can be rounded as IEEE 754 says.
  bool divides_exactly;
  uint64_t memory_bytes;
  uint64_t largest_buffer;
  uint64_t local_bytes;
  int64_t compute_units;
  /// NVIDIA's, as in 86 for 8.6; 0 for other devices.
  int compute_capability = 0;
  /// The smallest sub-group that a kernel for an Intel device can ask for; 0 for other devices.
  size_t least_sub_group = 0;
  /// How many work-groups it runs at full speed at once, counting one for each 128 arithmetic lanes.
  int64_t cores;
  /// Multiply-adds in a second, at the peak.
  double peak_rate;
};

/// The devices of all platforms, best first. The order does not depend on the one that the loader finds them in.
std::vector<Hardware> find_hardware();

}  // namespace tannin::gpu
