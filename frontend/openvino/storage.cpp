#include "frontend/openvino/storage.hpp"

#include <algorithm>
#include <cmath>

#include "ir/pieces.hpp"
#include "system/error.hpp"

namespace tannin::frontend::openvino {
namespace {

/// `depth` counts the rearrangements on the way to the op that reads the weights.
bool serves_as_weights(const ir::Output& output, int depth = 0) {
  return std::ranges::all_of(output.uses, [&](const ir::Use& use) {
    const ir::Node& user = *use.node;
    if (user.is("Gather")) return use.index == 0 && output.fact.shape && output.fact.rank() > 1;
    if (user.is("MatMul") || user.op->name.contains("Convolution")) {
      // A product over one element is a table of angles more often than a layer.
      const auto is_long = [](const ir::Dim& size) { return !size.is(1); };
      return output.fact.shape && std::ranges::count_if(output.fact.dims(), is_long) > 1;
    }
    const bool rearranges = use.index == 0 && (user.op->is_view || user.is("Transpose"));
    return rearranges && depth < 4 && serves_as_weights(user.outputs[0], depth + 1);
  });
}

}  // namespace

bool is_compressible(const ir::Node& constant) {
  if (!serves_as_weights(constant.outputs[0])) return false;
  double squares = 0;
  double errors = 0;
  for_each_piece(*constant.outputs[0].fact.constant, [&](int64_t /*first*/, std::span<const float> values) {
    for (const double value : values) {
      const double error = static_cast<float>(float16(static_cast<float>(value))) - value;
      squares += value * value;
      errors += error * error;
    }
  });
  // Within f16's normal range, rounding changes a value by at most 2^-11 of itself.
  return std::isfinite(errors) && std::sqrt(errors) <= std::ldexp(std::sqrt(squares), -11);
}

std::string checksum_text(uint64_t checksum) { return fmt::format("{:016x}", checksum); }

}  // namespace tannin::frontend::openvino
