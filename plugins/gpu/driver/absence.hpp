#pragma once

#include <string>

namespace tannin::gpu {

/// Why OpenCL shows no real GPU on this machine, and what to do about it, in whole sentences.
std::string explain_absence();

}  // namespace tannin::gpu
