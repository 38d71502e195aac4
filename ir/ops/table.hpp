#pragma once

#include <vector>

#include "ir/op.hpp"

namespace tannin::ir {

/// Adds rows to the op table as the library loads. Each file in this folder ends with one:
///   const Rows rows{{.name = "Relu", ...}, ...};
struct Rows {
  Rows(std::initializer_list<Op> ops);
};

}  // namespace tannin::ir
