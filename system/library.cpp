#include "system/library.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "system/error.hpp"

namespace tannin::system {
namespace {

std::filesystem::path find_own_folder() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&find_own_folder), &self);
  std::error_code ignored;
  return std::filesystem::weakly_canonical(self.dli_fname, ignored).parent_path();
}

// Found while the library loads, since the loader's path may be relative to a directory that the program then leaves.
const std::filesystem::path own_folder = find_own_folder();

}  // namespace

void* load_sibling_symbol(const std::string& name, const char* symbol) {
  void* library = dlopen((own_folder / fmt::format("lib{}.so", name)).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* address = library != nullptr ? dlsym(library, symbol) : nullptr;
  if (address == nullptr) fail("{}", dlerror());
  return address;
}

}  // namespace tannin::system
