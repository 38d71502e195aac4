#pragma once

#include <cstdio>

#include "analysis/difference.hpp"
#include "analysis/traced_model.hpp"

namespace tannin::analysis {

/// The tensors of one run, in a temporary file that has no name.
class Recording {
 public:
  Recording();

  void add(const TracedModel& model, ir::Value value, const Tensor& contents);
  /// In row-major order.
  std::optional<Floats> find(const std::string& name) const;

 private:
  struct Entry {
    std::shared_ptr<const ir::Trace> trace;
    element::Type type;
    ir::Ints sizes;
    int64_t offset;
  };

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  int64_t size_ = 0;
  std::map<std::string, Entry> entries_;
};

}  // namespace tannin::analysis
