#include "plugins/gpu/driver/programs.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "system/error.hpp"

namespace tannin::gpu {
namespace {

// Programs that no model uses are kept for the next one, up to this many: a few large models' worth.
constexpr size_t most_kept_programs = 256;

// No option that relaxes arithmetic: an f32 model computes in f32, with its NaNs and infinities.
const char* options_for(const Hardware& hardware) {
  return hardware.divides_exactly ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt" : "-cl-std=CL1.2 -w";
}

void keep_source_if_asked(const std::string& name, const std::string& text) {
  const char* folder = std::getenv("TANNIN_GPU_SOURCES");
  if (folder == nullptr || *folder == '\0') return;
  const auto path = std::filesystem::path(folder) / fmt::format("{}-{:016x}.cl", name, std::hash<std::string>()(text));
  require((std::ofstream(path) << text).flush().good(), "{} cannot be written. TANNIN_GPU_SOURCES must name a folder.",
          path.string());
}

}  // namespace

void Program::build() {
  const std::scoped_lock lock(building_);
  if (program_) return;
  keep_source_if_asked(name_, text_);
  const char* text = text_.c_str();
  Owned<cl_program> program = create("take a program", clCreateProgramWithSource, context_, 1, &text, nullptr);
  const cl_int status = clBuildProgram(program.get(), 1, &hardware_.id, options_for(hardware_), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    fail("The driver of {} (version {}) could not build the {} program. Try a newer driver, or the CPU. Its log:\n{}",
         hardware_.name, hardware_.driver_version, name_,
         query<std::string>(clGetProgramBuildInfo, program.get(), hardware_.id, CL_PROGRAM_BUILD_LOG));
  }
  check(status, "build the " + name_ + " program");
  program_ = std::move(program);
}

Owned<cl_kernel> Program::kernel(const char* entry) const {
  return create("make a kernel", clCreateKernel, program_.get(), entry);
}

std::shared_ptr<Program> Programs::find(const std::string& name, const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_text_.find(text); found != by_text_.end()) return found->second;
  if (by_text_.size() >= most_kept_programs) {
    std::erase_if(by_text_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  auto program = std::make_shared<Program>(context_, hardware_, name, text);
  by_text_.emplace(program->text(), program);
  return program;
}

}  // namespace tannin::gpu
