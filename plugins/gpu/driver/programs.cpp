#include "plugins/gpu/driver/programs.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "plugins/gpu/driver/cache.hpp"
#include "system/error.hpp"

namespace tannin::gpu {
namespace {

// Programs that no model uses are kept for the next one, up to this many: a few large models' worth.
constexpr size_t most_kept_programs = 256;

void keep_source_if_asked(const std::string& name, const std::string& text) {
  const char* folder = std::getenv("TANNIN_GPU_SOURCES");
  if (folder == nullptr || *folder == '\0') return;
  const auto path = std::filesystem::path(folder) / fmt::format("{}-{:016x}.cl", name, std::hash<std::string>()(text));
  require((std::ofstream(path) << text).flush().good(), "{} cannot be written. TANNIN_GPU_SOURCES must name a folder.",
          path.string());
}

}  // namespace

// No option that relaxes arithmetic: an f32 model computes in f32, with its NaNs and infinities.
std::string Program::options() const {
  return fmt::format("-cl-std=CL1.2 -w{}{}", hardware_.divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "",
                     source_.options());
}

std::string Program::key() const {
  return fmt::format("{}\n{}\n{}\n{}\n{}", hardware_.platform_name, hardware_.name, hardware_.driver_version, options(),
                     text());
}

std::string Program::binary() const {
  // PoCL makes the binary when it is first asked, and a second thread may read it half made.
  static std::mutex asking;
  const std::scoped_lock lock(asking);
  // The user's context may have several devices, each with a place in these lists.
  if (query<cl_uint>(clGetProgramInfo, program_.get(), CL_PROGRAM_NUM_DEVICES) != 1) return "";
  std::string binary(query<size_t>(clGetProgramInfo, program_.get(), CL_PROGRAM_BINARY_SIZES), '\0');
  char* place = binary.data();
  const cl_int status =
      clGetProgramInfo(program_.get(), CL_PROGRAM_BINARIES, sizeof place, static_cast<void*>(&place), nullptr);
  return status == CL_SUCCESS ? binary : "";
}

void Program::build(const std::string& cache_folder, const runtime::Binaries* imported) {
  const std::scoped_lock lock(building_);
  if (!program_ && imported != nullptr && imported->contains(key())) program_ = from_binary(imported->at(key()));
  if (cache_folder.empty()) {
    if (!program_) program_ = from_source();
    return;
  }
  const CacheEntry entry(cache_folder, key());
  const std::string kept = entry.load();
  if (!program_ && !kept.empty()) program_ = from_binary(kept);
  if (program_ && !kept.empty()) return;
  if (!program_) program_ = from_source();
  entry.store(binary());
}

Owned<cl_program> Program::from_binary(const std::string& binary) const {
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(clCreateProgramWithBinary(context_, 1, &hardware_.id, &size, &bytes, nullptr, nullptr));
  if (program && clBuildProgram(program.get(), 1, &hardware_.id, options().c_str(), nullptr, nullptr) != CL_SUCCESS) {
    program.reset();
  }
  return program;
}

Owned<cl_program> Program::from_source() const {
  keep_source_if_asked(source_.name(), text());
  const char* text = source_.text().c_str();
  Owned<cl_program> program = create("take a program", clCreateProgramWithSource, context_, 1, &text, nullptr);
  const cl_int status = clBuildProgram(program.get(), 1, &hardware_.id, options().c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    fail("The driver of {} (version {}) could not build the {} program. Try a newer driver, or the CPU. Its log:\n{}",
         hardware_.name, hardware_.driver_version, source_.name(),
         query<std::string>(clGetProgramBuildInfo, program.get(), hardware_.id, CL_PROGRAM_BUILD_LOG));
  }
  check(status, "build the " + source_.name() + " program");
  return program;
}

Owned<cl_kernel> Program::kernel(const char* entry) const {
  return create("make a kernel", clCreateKernel, program_.get(), entry);
}

std::shared_ptr<Program> Programs::find(const Source& source) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_text_.find(source.text()); found != by_text_.end()) return found->second;
  if (by_text_.size() >= most_kept_programs) {
    std::erase_if(by_text_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  auto program = std::make_shared<Program>(context_, hardware_, source);
  by_text_.emplace(program->text(), program);
  return program;
}

}  // namespace tannin::gpu
