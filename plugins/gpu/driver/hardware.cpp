#include "plugins/gpu/driver/hardware.hpp"

#include <CL/cl_ext.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::gpu {
namespace {

// What the kernels count on. Every desktop and laptop GPU with OpenCL 1.2 has them.
constexpr size_t needed_group_size = 256;
constexpr uint64_t needed_local_bytes = 32 << 10;

// A stand-in plans as a small GPU does, so that it runs the same tiles and splits.
constexpr int64_t stand_in_cores = 16;

// From cl_intel_device_attribute_query, which older headers lack.
constexpr cl_device_info intel_ip_version = 0x4250;

// A compute unit is NVIDIA's multiprocessor, AMD's compute unit, Intel's vector engine or a CPU's core.
int64_t lanes_per_unit(const Hardware& hardware) {
  if (hardware.kind == Hardware::Kind::stand_in) return 4;
  switch (hardware.vendor) {
    case Hardware::Vendor::nvidia:
      return hardware.compute_capability == 60 ||
                     (hardware.compute_capability >= 70 && hardware.compute_capability <= 80)
                 ? 64
                 : 128;
    case Hardware::Vendor::intel: return std::max<int64_t>(hardware.least_sub_group, 8);
    default: return 64;
  }
}

template <typename Item, typename Get, typename... Args>
std::vector<Item> list_of(Get function, Args... arguments) {
  cl_uint count = 0;
  if (function(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Item> items(count);
  return function(arguments..., count, items.data(), nullptr) == CL_SUCCESS ? items : std::vector<Item>();
}

}  // namespace

Hardware::Hardware(cl_platform_id platform, cl_device_id device)
    : platform(platform),
      id(device),
      name(query<std::string>(clGetDeviceInfo, id, CL_DEVICE_NAME)),
      platform_name(query<std::string>(clGetPlatformInfo, platform, CL_PLATFORM_NAME)),
      driver_version(query<std::string>(clGetDeviceInfo, id, CL_DRIVER_VERSION)),
      extensions(query<std::string>(clGetDeviceInfo, id, CL_DEVICE_EXTENSIONS)),
      vendor(Vendor{query<cl_uint>(clGetDeviceInfo, id, CL_DEVICE_VENDOR_ID)}),
      shares_host_memory(query<cl_bool>(clGetDeviceInfo, id, CL_DEVICE_HOST_UNIFIED_MEMORY) != CL_FALSE),
      divides_exactly((query<cl_device_fp_config>(clGetDeviceInfo, id, CL_DEVICE_SINGLE_FP_CONFIG) &
                       CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0),
      memory_bytes(query<cl_ulong>(clGetDeviceInfo, id, CL_DEVICE_GLOBAL_MEM_SIZE)),
      largest_buffer(query<cl_ulong>(clGetDeviceInfo, id, CL_DEVICE_MAX_MEM_ALLOC_SIZE)),
      local_bytes(query<cl_ulong>(clGetDeviceInfo, id, CL_DEVICE_LOCAL_MEM_SIZE)),
      compute_units(std::max(query<cl_uint>(clGetDeviceInfo, id, CL_DEVICE_MAX_COMPUTE_UNITS), 1U)) {
  // A simulator claims to be of every type.
  const auto type = query<cl_device_type>(clGetDeviceInfo, id, CL_DEVICE_TYPE);
  const bool is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0 && (type & CL_DEVICE_TYPE_CPU) == 0;
  kind = !is_gpu ? Kind::stand_in : shares_host_memory ? Kind::integrated : Kind::discrete;

  if (has("cl_nv_device_attribute_query")) {
    compute_capability = 10 * query<cl_int>(clGetDeviceInfo, id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                         query<cl_int>(clGetDeviceInfo, id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
  }
  if (has("cl_intel_required_subgroup_size")) {
    for (const size_t size : query<std::array<size_t, 8>>(clGetDeviceInfo, id, CL_DEVICE_SUB_GROUP_SIZES_INTEL)) {
      if (size != 0 && (least_sub_group == 0 || size < least_sub_group)) least_sub_group = size;
    }
  }

  const int64_t lanes = compute_units * lanes_per_unit(*this);
  const cl_uint megahertz = std::max(query<cl_uint>(clGetDeviceInfo, id, CL_DEVICE_MAX_CLOCK_FREQUENCY), 500U);
  cores = !is_gpu ? stand_in_cores : vendor == Vendor::nvidia ? compute_units : std::max<int64_t>(lanes / 128, 1);
  peak_rate = 1e6 * megahertz * static_cast<double>(lanes);
}

bool Hardware::has(std::string_view extension) const {
  return std::ranges::contains(split(extensions, ' '), extension);
}

std::string Hardware::uuid() const {
  if (!has("cl_khr_device_uuid")) return "unknown";
  const auto bytes = query<std::array<uint8_t, CL_UUID_SIZE_KHR>>(clGetDeviceInfo, id, CL_DEVICE_UUID_KHR);
  return join(bytes, "", [](uint8_t byte) { return fmt::format("{:02x}", byte); });
}

std::string Hardware::generation() const {
  const auto number = [&](cl_device_info name) { return query<cl_uint>(clGetDeviceInfo, id, name); };
  if (compute_capability != 0) return fmt::format("{}.{}", compute_capability / 10, compute_capability % 10);
  if (has("cl_amd_device_attribute_query")) {
    return fmt::format("{}.{}", number(CL_DEVICE_GFXIP_MAJOR_AMD), number(CL_DEVICE_GFXIP_MINOR_AMD));
  }
  if (!has("cl_intel_device_attribute_query")) return "unknown";
  // Newer drivers give a field of ten bits, then eight; older ones sixteen, then eight.
  const cl_uint version = number(intel_ip_version);
  return version >> 22 != 0 ? fmt::format("{}.{}", version >> 22, version >> 14 & 0xff)
                            : fmt::format("{}.{}", version >> 16, version >> 8 & 0xff);
}

std::string Hardware::shortcoming() const {
  const auto language = query<std::string>(clGetDeviceInfo, id, CL_DEVICE_OPENCL_C_VERSION);
  const auto group_size = query<size_t>(clGetDeviceInfo, id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  if (query<cl_bool>(clGetDeviceInfo, id, CL_DEVICE_AVAILABLE) == CL_FALSE) return "its driver says it is unavailable";
  if (query<cl_bool>(clGetDeviceInfo, id, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE)
    return "its driver has no compiler";
  if (language < "OpenCL C 1.2") return fmt::format("it has {}, and 1.2 is needed", language);
  if (group_size < needed_group_size) {
    return fmt::format("its work-groups hold {} items, and {} are needed", group_size, needed_group_size);
  }
  if (local_bytes < needed_local_bytes) {
    return fmt::format("it has {} bytes of local memory, and {} are needed", local_bytes, needed_local_bytes);
  }
  return {};
}

std::vector<Hardware> find_hardware() {
  std::vector<Hardware> found;
  for (cl_platform_id platform : list_of<cl_platform_id>(clGetPlatformIDs)) {
    for (cl_device_id device :
         list_of<cl_device_id>(clGetDeviceIDs, platform, CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) {
      found.emplace_back(platform, device);
    }
  }
  std::ranges::stable_sort(found, {}, [](const Hardware& hardware) {
    return std::tuple(hardware.kind, -hardware.cores, std::string_view(hardware.platform_name));
  });
  return found;
}

}  // namespace tannin::gpu
