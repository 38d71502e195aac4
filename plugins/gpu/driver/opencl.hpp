#pragma once

// OpenCL's C interface, with owning handles and errors as exceptions.

#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace tannin::gpu {

/// Throws unless `status` is success. `action` completes "The GPU driver could not ...".
void check(cl_int status, std::string_view action);

struct Release {
  void operator()(cl_context context) const { clReleaseContext(context); }
  void operator()(cl_command_queue queue) const { clReleaseCommandQueue(queue); }
  void operator()(cl_mem memory) const { clReleaseMemObject(memory); }
  void operator()(cl_program program) const { clReleaseProgram(program); }
  void operator()(cl_kernel kernel) const { clReleaseKernel(kernel); }
  void operator()(cl_event event) const { clReleaseEvent(event); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls a clCreate function, whose last parameter is its status.
template <typename Create, typename... Args>
auto create(std::string_view action, Create function, Args... arguments) {
  cl_int status = CL_SUCCESS;
  Owned<decltype(function(arguments..., &status))> handle(function(arguments..., &status));
  check(status, action);
  return handle;
}

/// The answer of a clGetInfo function, whose last three parameters receive it. Zero or empty if there is none.
template <typename Value, typename Get, typename... Args>
Value query(Get function, Args... arguments) {
  Value value{};
  if constexpr (std::is_same_v<Value, std::string>) {
    size_t size = 0;
    if (function(arguments..., 0, nullptr, &size) != CL_SUCCESS) return value;
    value.resize(size);
    function(arguments..., size, value.data(), nullptr);
    value.erase(value.find_last_not_of(std::string_view("\0 \n", 3)) + 1);
  } else {
    function(arguments..., sizeof(Value), static_cast<void*>(&value), nullptr);
  }
  return value;
}

}  // namespace tannin::gpu
