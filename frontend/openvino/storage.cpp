#include "frontend/openvino/storage.hpp"

#include <algorithm>
#include <array>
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
    if (user.is("MatMul") || user.op->name.find("Convolution") != std::string_view::npos) {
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

std::string sample_hash(const ir::Constant& constant) {
  std::array<std::byte, 128> buffer;
  const auto sample = std::span(buffer).first(std::min(buffer.size(), constant.stored_bytes()));
  const size_t last = constant.stored_bytes() - sample.size();
  // FNV-1a. Files keep the result, so it must be the same on every system.
  uint32_t hash = 2166136261;
  for (const size_t offset : {size_t{0}, last / 2, last}) {
    constant.read_stored(offset, sample);
    for (const std::byte byte : sample) hash = (hash ^ std::to_integer<uint32_t>(byte)) * 16777619;
  }
  return fmt::format("{:08x}", hash);
}

void check_sample_hash(const ir::Constant& constant, std::string_view expected) {
  require(expected.empty() || sample_hash(constant) == expected,
          "The .bin has the right size, but not the weights that this .xml was saved with. Use the two files that were "
          "saved together, or if the .bin was changed on purpose, delete the {} attributes from the .xml.",
          sample_hash_attribute);
}

}  // namespace tannin::frontend::openvino
