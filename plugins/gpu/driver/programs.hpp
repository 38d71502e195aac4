#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "plugins/gpu/driver/hardware.hpp"
#include "plugins/gpu/source.hpp"
#include "runtime/plugin.hpp"

namespace tannin::gpu {

/// OpenCL C text, and what the driver makes of it. Any thread may use it.
class Program {
 public:
  Program(cl_context context, const Hardware& hardware, Source source)
      : context_(context), hardware_(hardware), source_(std::move(source)) {}

  const std::string& text() const { return source_.text(); }
  /// All that its binary depends on.
  std::string key() const;
  /// Builds it once, from a binary if `imported` (which may be null) or the folder has one that the driver takes.
  /// Unless the folder is empty, the binary is left there. Throws with the compiler's log.
  void build(const std::string& cache_folder, const runtime::Binaries* imported);
  /// Of the built program. Empty if the driver gives none.
  std::string binary() const;
  /// A new kernel object of the built program.
  Owned<cl_kernel> kernel(const char* entry) const;

 private:
  std::string options() const;
  Owned<cl_program> from_source() const;
  /// Null if the driver does not take it.
  Owned<cl_program> from_binary(const std::string& binary) const;

  cl_context context_;
  const Hardware& hardware_;
  Source source_;
  std::mutex building_;
  Owned<cl_program> program_;
};

/// The programs of one context. Nodes and models that need the same text share one. Any thread may use it.
class Programs {
 public:
  Programs(cl_context context, const Hardware& hardware) : context_(context), hardware_(hardware) {}

  /// It may not have been built yet.
  std::shared_ptr<Program> find(const Source& source);

 private:
  cl_context context_;
  const Hardware& hardware_;
  std::mutex mutex_;
  std::map<std::string_view, std::shared_ptr<Program>> by_text_;
};

}  // namespace tannin::gpu
