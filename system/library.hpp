#pragma once

#include <string>

namespace tannin::system {

/// The address of `symbol` in the shared library called `name` ("tannin_cpu") that lies beside libtannin.so. The
/// library stays loaded until the process ends. Throws with the loader's own words if it cannot be had.
void* load_sibling_symbol(const std::string& name, const char* symbol);

}  // namespace tannin::system
