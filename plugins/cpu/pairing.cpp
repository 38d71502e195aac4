#include "plugins/cpu/pairing.hpp"

#include <cmath>

namespace tannin::cpu {
namespace {

// No input's or output's weights may be weaker than the typical one by more than this, nor may the geometric mean,
// which a few percent of zeros bring down so far. It bounds how much more than a plain sum a result is rounded.
constexpr double most_spread = 16;
constexpr double most_typical = 0x1p30;
// Each thread holds a block of balanced rows.
constexpr int64_t most_depth = 1 << 14;

// The sums of the magnitudes of each input's and each output's weights.
struct Magnitudes {
  std::vector<float> inputs;
  std::vector<float> columns;
  bool are_even = false;
};

// Also sets the terms and the typical weight.
Magnitudes survey(Pairing& pairing, const Packing& packing, const std::byte* data) {
  const Panels& panels = packing.panels();
  Magnitudes sums{std::vector<float>(packing.depth()), std::vector<float>(panels.total_width())};
  pairing.column_terms.assign(panels.total_width(), 0);
  std::vector<float> room(simd::l1_depth * panels.widest());
  simd::Survey survey;
  for (int64_t panel = 0; panel < panels.count(); ++panel) {
    survey.column_magnitudes = &sums.columns[panels.columns(panel).first];
    survey.column_terms = &pairing.column_terms[panels.columns(panel).first];
    for (int64_t first = 0; first < packing.depth(); first += simd::l1_depth) {
      const Range depths{first, std::min(packing.depth(), first + simd::l1_depth)};
      survey.row_magnitudes = &sums.inputs[first];
      simd::survey_block(pairing.block(packing, data, panel, depths, room.data()), depths.size(), panels.width(panel),
                         survey);
    }
  }
  const auto is_live = [](float factor) { return factor != 0; };
  const auto inputs = static_cast<double>(std::ranges::count_if(pairing.input_factors, is_live));
  const auto columns = static_cast<double>(std::ranges::count_if(pairing.column_factors, is_live));
  const double typical = std::sqrt(survey.squares / (inputs * columns));
  const auto are_strong = [&](const std::vector<float>& magnitudes, const std::vector<float>& factors, double count) {
    return std::ranges::equal(magnitudes, factors, [&](float sum, float factor) {
      return factor == 0 || sum * most_spread >= typical * count;
    });
  };
  // The bits of a positive float are about 2^23 (127 + log2 x).
  const double geometric_mean = std::exp2(survey.bits * 0x1p-23 / (inputs * columns) - 127);
  pairing.typical_weight = static_cast<float>(typical);
  sums.are_even = typical >= 1 / most_typical && typical <= most_typical && geometric_mean * most_spread >= typical &&
                  are_strong(sums.inputs, pairing.input_factors, columns) &&
                  are_strong(sums.columns, pairing.column_factors, inputs);
  return sums;
}

// Denormal weights count as zero.
float factor_for(float magnitude) { return std::isnormal(magnitude) ? std::exp2(std::logb(magnitude)) : 0; }

}  // namespace

bool Pairing::pays(int64_t depth, int64_t columns) {
  // In cycles. Pairs save a fifth of the products' time.
  const double plain = depth * vectors_in(columns) / 2.0;
  const double extra = 8.0 * vectors_in(depth) + 50 + 3 * vectors_in(columns);
  return simd::pairs_pay() && depth <= most_depth && extra < plain * 0.2;
}

std::optional<Pairing> Pairing::of(const Packing& packing, const std::byte* data) {
  Pairing pairing{std::vector<float>(packing.depth(), 1), std::vector<float>(packing.shape().outputs, 1)};
  pairing.column_factors.resize(packing.panels().total_width());
  const Magnitudes plain = survey(pairing, packing, data);
  if (plain.are_even) return pairing;
  // A weight that is not finite must not pass for a zero.
  if (!std::isfinite(pairing.typical_weight)) return std::nullopt;
  pairing.has_factors = true;
  std::ranges::transform(plain.columns, pairing.column_factors.begin(), factor_for);
  std::ranges::transform(survey(pairing, packing, data).inputs, pairing.input_factors.begin(), factor_for);
  if (survey(pairing, packing, data).are_even) return pairing;
  return std::nullopt;
}

const float* Pairing::block(const Packing& packing, const std::byte* data, int64_t panel, Range depths,
                            float* room) const {
  const int64_t width = packing.panels().width(panel);
  data += packing.offset(0, panel) + depths.first * width * packing.element_bytes();
  if (!has_factors && !packing.is_half()) return reinterpret_cast<const float*>(data);
  if (has_factors) {
    simd::even_out(data, packing.is_half(), depths.size(), width, &input_factors[depths.first],
                   &column_factors[packing.panels().columns(panel).first], room);
  } else {
    simd::to_floats(element::f16, data, depths.size() * width, room);
  }
  return room;
}

}  // namespace tannin::cpu
