#include "plugins/gpu/lines.hpp"

#include <algorithm>
#include <bit>

namespace tannin::gpu {
namespace {

constexpr int group_bits = std::countr_zero(unsigned{usual_group});
// Eight quads side by side are one memory transaction.
constexpr int coalesced_bits = 3;
// Work-groups that keep one core busy.
constexpr int64_t groups_per_core = 4;
// With fewer quads for each work-item, a second launch costs more than slicing gains.
constexpr int64_t fewest_sliced_steps = 16;

int bits_for(int64_t count) { return std::bit_width(static_cast<uint64_t>(std::max<int64_t>(count, 1) - 1)); }

}  // namespace

LinePlan::LinePlan(const Hardware& hardware, const ir::Extents& extents, bool may_slice) {
  const auto [outer, middle, inner] = extents;
  const int64_t width = inner == 1 ? 4 : 1;
  const int64_t steps = ir::ceil_div(middle, width);
  const int64_t side_quads = ir::ceil_div(inner, 4);
  const int64_t wanted_items = hardware.cores * groups_per_core * usual_group;

  // A team is as small as coalescing and a full device allow, since combining takes a barrier for each of its bits.
  const int least_side_bits = std::min(bits_for(side_quads), coalesced_bits);
  const int wanted_bits =
      std::max(bits_for(wanted_items / (outer * side_quads)), coalesced_bits + 2 - bits_for(side_quads));
  const int team_bits = std::min({wanted_bits, bits_for(steps), group_bits - least_side_bits});
  const int side_bits = std::min(bits_for(side_quads), group_bits - team_bits);
  const int64_t side_groups = ir::ceil_div(side_quads, 1 << side_bits);

  const int64_t most_slices = may_slice ? std::max<int64_t>((steps >> team_bits) / fewest_sliced_steps, 1) : 1;
  const int64_t wanted_slices = std::clamp<int64_t>(wanted_items / (outer * side_quads << team_bits), 1, most_slices);
  const int64_t slice_length = width * std::max<int64_t>(ir::ceil_div(steps, wanted_slices), 1);
  lines = {.outer = narrow(outer),
           .middle = narrow(middle),
           .inner = narrow(inner),
           .side_bits = side_bits,
           .team_bits = team_bits,
           .slice_length = narrow(slice_length),
           .slices = divisor(ir::ceil_div(middle, slice_length)),
           .side_groups = divisor(side_groups)};
  grid = {side_groups * ir::ceil_div(outer * slices(), usual_group >> (side_bits + team_bits)), usual_group,
          2 * operations_per_access * static_cast<double>(outer * middle * inner)};
}

}  // namespace tannin::gpu
