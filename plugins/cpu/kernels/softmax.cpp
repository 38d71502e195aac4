#include "ir/ops/reduction.hpp"
#include "plugins/cpu/family.hpp"

namespace tannin::cpu {
namespace {

// Of an exponential, a maximum, a sum and a scaling.
constexpr double cycles_per_vector = 16;

std::unique_ptr<Job> prepare_softmax(const Machine& machine, const Operands& operands) {
  const ir::Softmax softmax = *softmax_of(operands.call);
  const View& x = *operands.inputs[0];
  const View& y = *operands.outputs[0];
  const ir::Extents e = ir::extents_of(x.sizes, softmax.axes);
  const int64_t lanes = simd::lanes;
  auto job = std::make_unique<Job>(machine, "softmax");

  if (e.inner > 1) {
    const int64_t strips = vectors_in(e.inner);
    job->add_loop(e.outer * strips, e.middle * cycles_per_vector, 0, [=, &x, &y](Range items, float*) {
      for (int64_t item = items.first; item < items.last; ++item) {
        const int64_t column = item % strips * lanes;
        const int64_t first = item / strips * e.middle * e.inner + column;
        simd::softmax_columns(softmax.logarithmic, data_of(x) + first, data_of(y) + first, e.inner, e.middle,
                              std::min(lanes, e.inner - column));
      }
    });
  } else if (e.middle <= 2 * lanes && e.outer >= lanes / 2) {
    // Short rows are turned, so that each has a lane of its own.
    const int64_t batch = 4 * lanes;
    job->add_loop(
        ceil_div(e.outer, batch), 4 * (50 + e.middle * cycles_per_vector), e.middle * batch,
        [=, &x, &y](Range items, float* turned) {
          for (int64_t row = items.first * batch; row < items.last * batch; row += batch) {
            const int64_t rows = std::min(batch, e.outer - row);
            simd::transpose(sizeof(float), data_of(x) + row * e.middle, e.middle, rows, e.middle, turned, batch);
            simd::softmax_columns(softmax.logarithmic, turned, turned, batch, e.middle, rows);
            simd::transpose(sizeof(float), turned, batch, e.middle, rows, data_of(y) + row * e.middle, e.middle);
          }
        });
  } else {
    job->add_loop(e.outer, 60 + vectors_in(e.middle) * cycles_per_vector, 0, [=, &x, &y](Range rows, float*) {
      for (int64_t row = rows.first; row < rows.last; ++row) {
        simd::softmax_row(softmax.logarithmic, data_of(x) + row * e.middle, data_of(y) + row * e.middle, e.middle);
      }
    });
  }
  return job;
}

}  // namespace

const Family softmax_family{[](const ir::Call& call) { return softmax_of(call) && takes_floats(call); },
                            [](const ir::Call&, WeightStore&) {
                              return Recipe{
                                  .prepare = prepare_softmax, .takes_row_strides = false, .overwritable_inputs = 1};
                            }};

}  // namespace tannin::cpu
