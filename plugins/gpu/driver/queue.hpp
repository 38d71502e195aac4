#pragma once

#include "plugins/gpu/driver/context.hpp"
#include "runtime/plugin.hpp"

namespace tannin::gpu {

/// An in-order OpenCL queue that runs this plugin's tasks. The context must outlive it.
std::unique_ptr<runtime::Queue> make_queue(const Context& context, bool profiling,
                                           std::span<const cl_queue_properties> hints);

}  // namespace tannin::gpu
