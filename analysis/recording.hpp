#pragma once

#include <cstdio>

#include "analysis/traced_model.hpp"

namespace tannin::analysis {

/// The elements of a file's tensor, from the tensor that bears its trace.
ir::Reals traced_values(const ir::Trace& trace, const ir::Ints& positions, const ir::Reals& bearer);

/// The tensors of one run, in a temporary file that has no name.
class Recording {
 public:
  Recording();

  void add(const TracedModel& model, ir::Value value, const Tensor& contents);
  /// In row-major order.
  std::optional<ir::Reals> find(const std::string& name) const;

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
