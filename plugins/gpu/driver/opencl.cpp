#include "plugins/gpu/driver/opencl.hpp"

#include "system/error.hpp"

namespace tannin::gpu {
namespace {

std::string_view meaning_of(cl_int status) {
  switch (status) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      return "the device is out of memory. Use a smaller batch or fewer requests, or close other programs that use it";
    case CL_OUT_OF_HOST_MEMORY: return "the host is out of memory";
    case CL_OUT_OF_RESOURCES:
    case CL_INVALID_COMMAND_QUEUE:
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
      return "the device ran out of resources, or was reset or lost. If a smaller input fails too, start the program "
             "again";
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available. Another program may hold it exclusively";
    case CL_COMPILER_NOT_AVAILABLE: return "it has no compiler. Install the vendor's whole OpenCL driver";
    default: return "it refused the call";
  }
}

}  // namespace

void check(cl_int status, std::string_view action) {
  if (status != CL_SUCCESS)
    fail("The GPU driver could not {} (OpenCL error {}): {}.", action, status, meaning_of(status));
}

}  // namespace tannin::gpu
