// CumSum. The sums are doubles, so that a long one does not drift.

#include "ir/ops/reduction.hpp"
#include "plugins/cpu/family.hpp"

namespace tannin::cpu {
namespace {

class ScanJob final : public Job {
 public:
  ScanJob(const Machine& machine, const Operands& operands)
      : Job(machine, "scan"),
        input_(*operands.inputs[0]),
        output_(*operands.outputs[0]),
        is_exclusive_(operands.call.attributes().flag("exclusive")),
        is_reversed_(operands.call.attributes().flag("reverse")) {
    const int64_t axis =
        ir::normalize_axis(operands.call.input_count() > 1 ? operands.call.ints(1)[0] : 0, std::ssize(input_.sizes));
    extents_ = ir::extents_of(input_.sizes, {axis, axis + 1});
    const int64_t strips = ceil_div(extents_.inner, strip);
    add_loop(extents_.outer * strips, extents_.middle * (4.0 + std::min(strip, extents_.inner)), 0,
             [this, strips](Range items, float*) {
               for (int64_t item = items.first; item < items.last; ++item) {
                 const Range columns = part_of(extents_.inner, strips, item % strips);
                 const int64_t first = item / strips * extents_.middle * extents_.inner + columns.first;
                 columns.size() == 1 ? scan<1>(first, 1) : scan<strip>(first, columns.size());
               }
             });
  }

 private:
  static constexpr int64_t strip = 512;

  template <int64_t Most>
  void scan(int64_t first, int64_t columns) const {
    const float* x = data_of(input_) + first;
    float* y = data_of(output_) + first;
    double sums[Most] = {};
    for (int64_t step = 0; step < extents_.middle; ++step) {
      const int64_t row = (is_reversed_ ? extents_.middle - 1 - step : step) * extents_.inner;
      for (int64_t i = 0; i < std::min(Most, columns); ++i) {
        const double before = std::exchange(sums[i], sums[i] + x[row + i]);
        y[row + i] = static_cast<float>(is_exclusive_ ? before : sums[i]);
      }
    }
  }

  const View& input_;
  const View& output_;
  bool is_exclusive_;
  bool is_reversed_;
  ir::Extents extents_{};
};

}  // namespace

const Family scan_family{
    [](const ir::Call& call) { return call.node().is("CumSum") && takes_floats(call) && call.input(0).rank() > 0; },
    [](const ir::Call&, WeightStore&) {
      return Recipe{.prepare = prepare<ScanJob>, .takes_row_strides = false, .overwritable_inputs = 1};
    }};

}  // namespace tannin::cpu
