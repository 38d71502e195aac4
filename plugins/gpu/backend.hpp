#pragma once

#include "plugins/gpu/driver/context.hpp"
#include "runtime/plugin.hpp"

namespace tannin::gpu {

/// Two requests at once let one's transfers overlap the other's kernels.
constexpr int throughput_streams = 2;

std::unique_ptr<runtime::Backend> make_backend(const Context& device, const runtime::Settings& settings);

}  // namespace tannin::gpu
