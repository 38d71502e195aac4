#include "tests/gpu/spy.hpp"

#include <CL/cl_ext.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>
#include <map>
#include <sstream>

#include "tests/support/files.hpp"

namespace tannin::test {

Spy spy;

namespace {

// A simulator is preloaded, while the loader is only linked to the plugin.
template <typename Function>
Function* real(const char* name) {
  void* preloaded = dlsym(RTLD_NEXT, name);
  return reinterpret_cast<Function*>(preloaded != nullptr ? preloaded
                                                          : dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), name));
}

bool fails() {
  if (spy.calls_to_failure <= 0) return false;
  return --spy.calls_to_failure == 0;
}

bool is_tracked() { return std::getenv("OCLGRIND_UNINITIALIZED") != nullptr; }

std::nullptr_t refusal(cl_int* status) {
  if (status != nullptr) *status = CL_OUT_OF_RESOURCES;
  return nullptr;
}

template <typename Value>
cl_int answer(void* place, Value value) {
  if (place != nullptr) std::memcpy(place, &value, sizeof value);
  return CL_SUCCESS;
}

std::atomic<int> skipped_seconds;

}  // namespace
}  // namespace tannin::test

using tannin::test::answer;
using tannin::test::fails;
using tannin::test::is_tracked;
using tannin::test::refusal;
using tannin::test::spy;

#define REAL(function) tannin::test::real<decltype(function)>(#function)

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value, size_t* size_needed) {
  if (spy.claims_turing && name == CL_DEVICE_EXTENSIONS) {
    constexpr auto text = std::to_array("cl_nv_device_attribute_query");
    answer(size_needed, text.size());
    return answer(value, text);
  }
  switch (spy.disguises_devices ? name : 0) {
    case CL_DEVICE_TYPE: return answer<cl_device_type>(value, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_VENDOR_ID: return answer<cl_uint>(value, 0x8086);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return answer<cl_bool>(value, CL_FALSE);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
    case CL_DEVICE_MAX_CLOCK_FREQUENCY: return answer<cl_uint>(value, 1);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return answer<cl_ulong>(value, 64 << 20);
    case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV: return answer<cl_uint>(value, 7);
    case CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV: return answer<cl_uint>(value, 5);
    default: break;
  }
  // The tests' sizes reach every tile and split where a device has 16 cores, as a stand-in does, of 128 lanes each.
  if (name == CL_DEVICE_MAX_COMPUTE_UNITS) {
    cl_uint vendor = 0;
    REAL(clGetDeviceInfo)(device, CL_DEVICE_VENDOR_ID, sizeof vendor, &vendor, nullptr);
    const std::map<cl_uint, cl_uint> units{{0x10de, 16}, {0x1002, 32}, {0x8086, 256}};
    if (units.contains(vendor)) return answer(value, units.at(vendor));
  }
  return REAL(clGetDeviceInfo)(device, name, size, value, size_needed);
}

/// Builds the program, and gives one whose binary has gone through a shell command; see check_kernels.py.
static cl_program filtered(cl_context context, cl_program program, const std::string& command, cl_int* status) {
  cl_device_id device = nullptr;
  size_t size = 0;
  REAL(clBuildProgram)(program, 0, nullptr, "", nullptr, nullptr);
  REAL(clGetProgramInfo)(program, CL_PROGRAM_DEVICES, sizeof(cl_device_id), static_cast<void*>(&device), nullptr);
  REAL(clGetProgramInfo)(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
  std::string binary(size, '\0');
  char* place = binary.data();
  REAL(clGetProgramInfo)(program, CL_PROGRAM_BINARIES, sizeof place, static_cast<void*>(&place), nullptr);
  REAL(clReleaseProgram)(program);

  const tannin::test::ScratchFolder folder;
  const std::string before = folder.path() / "before";
  const std::string after = folder.path() / "after";
  std::ofstream(before) << binary;
  // NOLINTNEXTLINE(bugprone-command-processor)
  if (std::system((command + " <'" + before + "' >'" + after + "'").c_str()) != 0) return refusal(status);
  binary = (std::ostringstream() << std::ifstream(after).rdbuf()).str();
  size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  return REAL(clCreateProgramWithBinary)(context, 1, &device, &size, &bytes, nullptr, status);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts, const size_t* lengths,
                                     cl_int* status) {
  ++spy.sources;
  std::string text = texts[0];
  const auto& [sound, spoiled] = spy.spoiled;
  if (const size_t at = text.find(sound); at != std::string::npos) text.replace(at, sound.size(), spoiled);
  const char* whole = text.c_str();
  cl_program program = REAL(clCreateProgramWithSource)(context, count, &whole, lengths, status);
  const char* command = std::getenv("TANNIN_TEST_BINARY_FILTER");
  return command != nullptr ? filtered(context, program, command, status) : program;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                      void (*notify)(cl_program, void*), void* data) {
  ++spy.builds;
  return REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* contents, cl_int* status) {
  if (fails()) return refusal(status);
  if ((flags & CL_MEM_ALLOC_HOST_PTR) != 0) {
    ++spy.pinned_buffers;
  } else if ((flags & CL_MEM_USE_HOST_PTR) == 0) {
    spy.allocated_bytes += size;
  }
  return REAL(clCreateBuffer)(context, flags, size, contents, status);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset,
                              const size_t* items, const size_t* group, cl_uint count, const cl_event* awaited,
                              cl_event* event) {
  ++spy.launches;
  spy.has_launched = true;
  if (fails()) return CL_OUT_OF_RESOURCES;
  if (offset != nullptr && *offset != 0) ++spy.later_slices;
  if (const char* idle = spy.idle_kernel) {
    char name[256] = {};
    REAL(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, nullptr);
    if (std::strcmp(name, idle) == 0) return REAL(clEnqueueMarkerWithWaitList)(queue, count, awaited, event);
  }
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, axes, offset, items, group, count, awaited, event);
}

/// Passes on the status of a write.
static cl_int written(cl_command_queue queue, cl_mem buffer, size_t bytes, cl_int status) {
  spy.largest_write = std::max(spy.largest_write.load(), bytes);
  // With each part of a buffer, Oclgrind forgets that the others were written. A mapping counts as writing them all.
  if (is_tracked()) {
    REAL(clGetMemObjectInfo)(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, nullptr);
    void* all = REAL(clEnqueueMapBuffer)(queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, bytes, 0, nullptr, nullptr, nullptr);
    REAL(clEnqueueUnmapMemObject)(queue, buffer, all, 0, nullptr, nullptr);
  }
  return status;
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                            const void* source, cl_uint count, const cl_event* awaited, cl_event* event) {
  if (fails()) return CL_OUT_OF_RESOURCES;
  ++spy.transfers;
  return written(queue, buffer, size,
                 REAL(clEnqueueWriteBuffer)(queue, buffer, blocks, offset, size, source, count, awaited, event));
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocks, const size_t* origin,
                                const size_t* host_origin, const size_t* sizes, size_t row_pitch, size_t slice_pitch,
                                size_t host_row_pitch, size_t host_slice_pitch, const void* source, cl_uint count,
                                const cl_event* awaited, cl_event* event) {
  if (fails()) return CL_OUT_OF_RESOURCES;
  return written(
      queue, buffer, sizes[0] * sizes[1] * sizes[2],
      REAL(clEnqueueWriteBufferRect)(queue, buffer, blocks, origin, host_origin, sizes, row_pitch, slice_pitch,
                                     host_row_pitch, host_slice_pitch, source, count, awaited, event));
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                           void* destination, cl_uint count, const cl_event* awaited, cl_event* event) {
  if (fails()) return CL_OUT_OF_RESOURCES;
  ++spy.transfers;
  spy.last_destination = destination;
  return REAL(clEnqueueReadBuffer)(queue, buffer, blocks, offset, size, destination, count, awaited, event);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset,
                           size_t size, cl_uint count, const cl_event* awaited, cl_event* event) {
  if (fails()) return CL_OUT_OF_RESOURCES;
  ++spy.transfers;
  return REAL(clEnqueueCopyBuffer)(queue, from, to, from_offset, to_offset, size, count, awaited, event);
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t size, void* value, size_t* size_needed) {
  if (spy.event_state == CL_COMPLETE) return REAL(clGetEventInfo)(event, name, size, value, size_needed);
  // A device that is truly lost touches no more memory.
  REAL(clWaitForEvents)(1, &event);
  if (spy.event_state == CL_RUNNING) ++tannin::test::skipped_seconds;
  return answer(value, spy.event_state.load());
}

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static auto* const read = REAL(clock_gettime);
  const int status = read(clock, time);
  if (clock == CLOCK_MONOTONIC) time->tv_sec += tannin::test::skipped_seconds;
  return status;
}

// Oclgrind gives a new buffer a freed one's record of which bytes were written, and so reports what is not there.
cl_int clReleaseMemObject(cl_mem buffer) { return is_tracked() ? CL_SUCCESS : REAL(clReleaseMemObject)(buffer); }

cl_int clWaitForEvents(cl_uint count, const cl_event* events) {
  const cl_int status = REAL(clWaitForEvents)(count, events);
  return spy.loses_device.exchange(false) || fails() ? CL_OUT_OF_RESOURCES : status;
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                      cl_int* status) {
  return fails() ? refusal(status) : REAL(clCreateCommandQueue)(context, device, properties, status);
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* status) {
  return fails() ? refusal(status) : REAL(clCreateKernel)(program, name, status);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  return fails() ? CL_OUT_OF_RESOURCES : REAL(clSetKernelArg)(kernel, index, size, value);
}

void* clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags, size_t offset,
                         size_t size, cl_uint count, const cl_event* awaited, cl_event* event, cl_int* status) {
  return fails() ? refusal(status)
                 : REAL(clEnqueueMapBuffer)(queue, buffer, blocks, flags, offset, size, count, awaited, event, status);
}
