#include "runtime/surplus.hpp"

#include <algorithm>
#include <utility>

namespace tannin::runtime {
namespace {

// Less is not worth giving back.
constexpr size_t least_surplus = 1 << 20;
constexpr int most_runs_to_wait = 1024;

}  // namespace

size_t Surplus::bytes_to_hold(size_t held, size_t used) {
  if (used > held && std::exchange(has_shrunk_, false)) runs_to_wait_ = std::min(4 * runs_to_wait_, most_runs_to_wait);
  largest_small_use_ = small_uses_ == 0 ? used : std::max(largest_small_use_, used);
  small_uses_ = used <= held / 2 && held - used >= least_surplus ? small_uses_ + 1 : 0;
  if (small_uses_ < runs_to_wait_ * uses_in_a_run_) return std::max(held, used);
  small_uses_ = 0;
  has_shrunk_ = true;
  return largest_small_use_;
}

}  // namespace tannin::runtime
