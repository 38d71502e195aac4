#include <cmath>

#include "ir/ops/reduction.hpp"
#include "plugins/cpu/family.hpp"
#include "plugins/cpu/words.hpp"

namespace tannin::cpu {
namespace {

using Kind = ir::Reduction::Kind;
using simd::Fold;

Fold fold_of(Kind kind) {
  switch (kind) {
    case Kind::product: return Fold::product;
    case Kind::min: return Fold::min;
    case Kind::max: return Fold::max;
    case Kind::l1: return Fold::magnitudes;
    case Kind::l2: return Fold::squares;
    default: return Fold::sum;
  }
}

// A long fold is done in parts, which stay in cache and give every thread work, and then over the parts' results.
class ReduceJob final : public Job {
 public:
  ReduceJob(const Machine& machine, const Operands& operands) : Job(machine, "reduce") {
    const ir::Reduction reduction = *reduction_of(operands.call);
    const View& input = *operands.inputs[0];
    const View& output = *operands.outputs[0];
    const ir::Extents extents = ir::extents_of(input.sizes, reduction.axes);
    const Fold fold = fold_of(reduction.kind);
    const int64_t part_rows = std::max<int64_t>(64, machine.l1_bytes / sizeof(float) / extents.inner);
    const int64_t parts = ceil_div(extents.middle, part_rows);
    kind_ = reduction.kind;
    count_ = static_cast<float>(extents.middle);
    const auto from_input = [&input] { return data_of(input); };
    const auto to_output = [&output] { return data_of(output); };
    if (parts <= 1) {
      add_fold(fold, extents, 1, input.type, from_input, to_output, true);
      return;
    }
    const auto partials = [this, offset = reserve_shared(extents.outer * parts * extents.inner)] {
      return shared(offset);
    };
    add_fold(fold, extents, parts, input.type, from_input, partials, false);
    add_fold(fold == Fold::magnitudes || fold == Fold::squares ? Fold::sum : fold,
             {extents.outer, parts, extents.inner}, 1, element::f32, partials, to_output, true);
  }

 private:
  using Address = std::function<float*()>;

  // [outer][middle][inner] to [outer][parts][inner]
  void add_fold(Fold fold, ir::Extents e, int64_t parts, element::Type type, const Address& from, const Address& to,
                bool is_last) {
    const int64_t strips = ceil_div(e.inner, 256);
    const double vectors =
        e.inner == 1 ? vectors_in(e.middle / parts) : 1.0 * e.middle / parts * vectors_in(e.inner / strips);
    add_loop(e.outer * parts * strips, 20 + 2 * vectors, 0, [=, this](Range items, float*) {
      const auto* input = reinterpret_cast<const std::byte*>(from());
      float* output = to();
      for (int64_t item = items.first; item < items.last; ++item) {
        const Range columns = part_of(e.inner, strips, item % strips, simd::lanes);
        const Range rows = part_of(e.middle, parts, item / strips % parts);
        const void* x =
            input + ((item / strips / parts * e.middle + rows.first) * e.inner + columns.first) * type.size();
        const std::span y(output + item / strips * e.inner + columns.first, columns.size());
        if (e.inner == 1 && type == element::f32) {
          y[0] = simd::fold_row(fold, static_cast<const float*>(x), rows.size());
        } else {
          simd::fold_columns(fold, {x, e.inner, type}, rows.size(), columns.size(), y.data());
        }
        if (is_last) complete(y);
      }
    });
  }

  void complete(std::span<float> results) const {
    const simd::Matrix arguments[] = {{results.data()}, {&count_, 0, true}};
    if (kind_ != Kind::mean && kind_ != Kind::l2) return;
    simd::loop_of(kind_ == Kind::mean ? ir::Formula::divide : ir::Formula::sqrt)(arguments, 1, std::ssize(results),
                                                                                 results.data(), 0);
  }

  Kind kind_;
  float count_;
};

// Narrow tensors are only read down their columns.
bool supports(const ir::Call& call) {
  if (!call.node().op->name.starts_with("Reduce") || !(takes_floats(call) || takes_widened(call))) return false;
  const std::optional<ir::Reduction> reduction = reduction_of(call);
  return reduction && (takes_floats(call) || reduction->axes.last < call.input(0).rank());
}

}  // namespace

const Family reduce_family{supports, [](const ir::Call&, WeightStore&) {
                             return Recipe{.prepare = prepare<ReduceJob>, .takes_row_strides = false};
                           }};

}  // namespace tannin::cpu
