// TopK, and so ArgMax. An element and its position become one integer, so that choosing is comparing integers.

#include <bit>
#include <cmath>
#include <limits>

#include "ir/ops/reduction.hpp"
#include "plugins/cpu/family.hpp"
#include "system/error.hpp"

namespace tannin::cpu {
namespace {

// Rises with x. NaN is above all numbers, and the two zeros are equal.
uint32_t rank_of(float x) {
  const auto bits = std::bit_cast<uint32_t>(x + 0.0F);
  return std::isnan(x) ? ~0U : bits ^ ((bits >> 31) != 0 ? ~0U : 1U << 31);
}

class TopKJob final : public Job {
 public:
  TopKJob(const Machine& machine, const Operands& operands)
      : Job(machine, "top k"), input_(*operands.inputs[0]), outputs_(operands.outputs.begin(), operands.outputs.end()) {
    const ir::Attributes& attributes = operands.call.attributes();
    const int64_t axis = ir::normalize_axis(attributes.integer("axis"), std::ssize(input_.sizes));
    extents_ = ir::extents_of(input_.sizes, {axis, axis + 1});
    require(extents_.middle <= std::numeric_limits<uint32_t>::max(), "An axis of {} is too long to sort.",
            extents_.middle);
    k_ = outputs_[0]->sizes[axis];
    flip_ = attributes.choice<bool>("mode", {"min", "max"}) ? ~0U : 0;
    sorts_by_index_ = attributes.text("sort") == "index";
    add_loop(extents_.outer * extents_.inner, extents_.middle * (k_ == 1 ? 3.0 : 12.0),
             2 * (k_ == 1 ? 1 : extents_.middle), [this](Range lines, float* scratch) {
               for (int64_t line = lines.first; line < lines.last; ++line)
                 choose(line, reinterpret_cast<uint64_t*>(scratch));
             });
  }

 private:
  // The best has the least key, and of equal elements the first.
  void choose(int64_t line, uint64_t* keys) const {
    const auto [outer, size, inner] = extents_;
    const float* x = data_of(input_) + line / inner * size * inner + line % inner;
    const auto key_of = [&, step = inner](uint64_t i) { return uint64_t{rank_of(x[i * step]) ^ flip_} << 32 | i; };
    const auto position_of = [](uint64_t key) { return static_cast<uint32_t>(key); };
    if (k_ == 1) {
      uint64_t best = key_of(0);
      for (int64_t i = 1; i < size; ++i) best = std::min(best, key_of(i));
      keys[0] = best;
    } else {
      for (int64_t i = 0; i < size; ++i) keys[i] = key_of(i);
      std::nth_element(keys, keys + k_, keys + size);
      if (sorts_by_index_) std::transform(keys, keys + k_, keys, position_of);
      std::sort(keys, keys + k_);
    }
    for (int64_t i = 0, at = line / inner * k_ * inner + line % inner; i < k_; ++i, at += inner) {
      const uint32_t position = position_of(keys[i]);
      data_of(*outputs_[0])[at] = x[position * inner];
      if (outputs_.size() == 1) continue;
      if (outputs_[1]->type == element::i64) {
        data_of<int64_t>(*outputs_[1])[at] = position;
      } else {
        data_of<int32_t>(*outputs_[1])[at] = static_cast<int32_t>(position);
      }
    }
  }

  const View& input_;
  std::vector<const View*> outputs_;
  ir::Extents extents_{};
  int64_t k_;
  uint32_t flip_;
  bool sorts_by_index_;
};

}  // namespace

const Family top_k_family{
    [](const ir::Call& call) { return call.node().is("TopK") && takes_floats(call); },
    [](const ir::Call&, WeightStore&) { return Recipe{.prepare = prepare<TopKJob>, .takes_row_strides = false}; }};

}  // namespace tannin::cpu
