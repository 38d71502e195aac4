#include "tests/gpu/spy.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstring>

namespace tannin::test {

Spy spy;

namespace {

// A simulator is preloaded, while the loader is only linked to the plugin.
template <typename Function>
Function* real(Function* /*own*/, const char* name) {
  void* preloaded = dlsym(RTLD_NEXT, name);
  return reinterpret_cast<Function*>(preloaded != nullptr ? preloaded
                                                          : dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), name));
}

template <typename Value>
cl_int answer(void* place, Value value) {
  std::memcpy(place, &value, sizeof value);
  return CL_SUCCESS;
}

}  // namespace
}  // namespace tannin::test

using tannin::test::answer;
using tannin::test::spy;

#define REAL(function) tannin::test::real(function, #function)

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value, size_t* size_needed) {
  switch (spy.disguises_devices ? name : 0) {
    case CL_DEVICE_TYPE: return answer<cl_device_type>(value, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_VENDOR_ID: return answer<cl_uint>(value, 0x8086);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return answer<cl_bool>(value, CL_FALSE);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
    case CL_DEVICE_MAX_CLOCK_FREQUENCY: return answer<cl_uint>(value, 1);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return answer<cl_ulong>(value, 64 << 20);
    default: return REAL(clGetDeviceInfo)(device, name, size, value, size_needed);
  }
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts, const size_t* lengths,
                                     cl_int* status) {
  ++spy.sources;
  const char* spoiled = "#error planted\n";
  return REAL(clCreateProgramWithSource)(context, count, spy.spoils_sources ? &spoiled : texts, lengths, status);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                      void (*notify)(cl_program, void*), void* data) {
  ++spy.builds;
  return REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* contents, cl_int* status) {
  if ((flags & CL_MEM_ALLOC_HOST_PTR) != 0) {
    ++spy.pinned_buffers;
  } else {
    spy.allocated_bytes += size;
  }
  return REAL(clCreateBuffer)(context, flags, size, contents, status);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset,
                              const size_t* items, const size_t* group, cl_uint count, const cl_event* awaited,
                              cl_event* event) {
  if (offset != nullptr && *offset != 0) ++spy.later_slices;
  if (const char* idle = spy.idle_kernel) {
    char name[256] = {};
    REAL(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, nullptr);
    if (std::strcmp(name, idle) == 0) return REAL(clEnqueueMarkerWithWaitList)(queue, count, awaited, event);
  }
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, axes, offset, items, group, count, awaited, event);
}

cl_int clFinish(cl_command_queue queue) {
  const cl_int status = REAL(clFinish)(queue);
  return spy.loses_device.exchange(false) ? CL_OUT_OF_RESOURCES : status;
}
