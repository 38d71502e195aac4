#pragma once

#include "plugins/gpu/workshop.hpp"

namespace tannin::gpu {

/// Two requests at once let one's transfers overlap the other's kernels.
constexpr int throughput_streams = 2;

/// For an experiment, it runs graphs as they are.
std::unique_ptr<runtime::Backend> make_backend(const Context& device, const runtime::Settings& settings,
                                               const std::optional<Experiment>& experiment = {});

}  // namespace tannin::gpu
