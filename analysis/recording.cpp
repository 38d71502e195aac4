#include "analysis/recording.hpp"

#include <cerrno>
#include <system_error>

#include "system/error.hpp"

namespace tannin::analysis {
namespace {

void check(bool has_worked) {
  if (!has_worked)
    fail("Cannot keep the baseline's tensors in a temporary file: {}.", std::generic_category().message(errno));
}

}  // namespace

Recording::Recording() : file_(std::tmpfile(), std::fclose) { check(file_ != nullptr); }

void Recording::add(const TracedModel& model, ir::Value value, const Tensor& contents) {
  for (const auto& trace : value.output().traces) {
    for (const std::string& name : model.tensor_of(*trace).names) {
      const Entry entry{trace, contents.get_element_type(), ir::sizes_of(contents), size_};
      trace->is_quantized ? entries_.try_emplace(name, entry) : entries_.insert_or_assign(name, entry);
    }
  }
  const size_t bytes = contents.get_byte_size();
  check(std::fwrite(contents.data(), 1, bytes, file_.get()) == bytes && std::fflush(file_.get()) == 0);
  size_ += static_cast<int64_t>(bytes);
}

std::optional<Floats> Recording::find(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return std::nullopt;
  const auto& [trace, type, sizes, offset] = found->second;
  const Tensor contents = ir::make_tensor(type, sizes);
  const size_t bytes = contents.get_byte_size();
  check(std::fseek(file_.get(), offset, SEEK_SET) == 0 && std::fread(contents.data(), 1, bytes, file_.get()) == bytes);
  return trace->read(to_floats(contents), sizes);
}

}  // namespace tannin::analysis
