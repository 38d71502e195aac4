#pragma once

#include "ir/chain.hpp"

namespace tannin::ir {

/// Holds every value of i64 and of u64.
using WideInteger = __int128;

/// What a formula means. Its result is rounded, or for integers wrapped, to the instruction's type afterwards.
struct Definition {
  std::string_view name;
  double (*on_reals)(double x, double y, double z);
  /// Null where integers are computed as reals.
  WideInteger (*on_integers)(WideInteger x, WideInteger y, WideInteger z) = nullptr;
};

const Definition& definition_of(Formula formula);

}  // namespace tannin::ir
