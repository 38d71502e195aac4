// Every kind of norm. Variances are sums of squared differences from a mean, so that a large mean costs no accuracy.

#include <cmath>

#include "ir/ops/reduction.hpp"
#include "plugins/cpu/epilogue.hpp"
#include "plugins/cpu/family.hpp"
#include "plugins/cpu/words.hpp"

namespace tannin::cpu {
namespace {

using simd::Fold;

class NormalizeJob final : public Job {
 public:
  NormalizeJob(const Machine& machine, const Operands& operands)
      : Job(machine, "normalize"),
        n_(normalization_of(operands.call)),
        input_(*operands.inputs[0]),
        channels_(n_.groups * n_.group_size),
        epilogue_(*this, operands) {
    const int64_t count = n_.middle * n_.group_size;
    const bool is_contiguous = n_.middle == 1 || (n_.groups == 1 && input_.is_dense());
    const bool has_work_for_all = n_.middle == 1 || n_.outer >= machine.threads;
    if (is_contiguous && has_work_for_all && input_.type == element::f32) {
      add_loop(n_.outer * n_.groups, 100 + 4.0 * vectors_in(count), 0,
               [this](Range runs, float*) { normalize_runs(runs); });
    } else {
      add_column_stages();
    }
  }

 private:
  float factor_of(double squares) const {
    const double variance = squares / static_cast<double>(n_.middle * n_.group_size);
    return static_cast<float>(1 / (n_.eps_inside_sqrt ? std::sqrt(variance + n_.eps) : std::sqrt(variance) + n_.eps));
  }

  // Each pass takes several runs, whose sums then overlap in the processor.
  void normalize_runs(Range runs) const {
    constexpr int64_t batch = 8;
    const int64_t count = n_.middle * n_.group_size;
    const simd::Sink& sink = epilogue_.sink();
    for (int64_t first = runs.first; first < runs.last; first += batch) {
      const int64_t taken = std::min(batch, runs.last - first);
      const auto row_of = [&](int64_t i) { return (first + i) / n_.groups * n_.middle; };
      const auto column_of = [&](int64_t i) { return (first + i) % n_.groups * n_.group_size; };
      const float* x[batch];
      float means[batch];
      float factors[batch];
      for (int64_t i = 0; i < taken; ++i) {
        x[i] = data_of(input_) + row_of(i) * input_.row_stride + column_of(i);
        means[i] = n_.subtract_mean ? simd::fold_row(Fold::sum, x[i], count) / static_cast<float>(count) : 0;
      }
      for (int64_t i = 0; i < taken; ++i) factors[i] = factor_of(simd::fold_row(Fold::squares, x[i], count, means[i]));
      // Runs that are whole rows are written together.
      const int64_t together = n_.middle == 1 && n_.groups == 1 ? taken : 1;
      for (int64_t i = 0; i < taken; i += together) {
        const int64_t step = together > 1 ? 1 : 0;
        simd::standardize({x[i], input_.row_stride}, together * n_.middle, n_.group_size, {&means[i], step, true},
                          {&factors[i], step, true}, sink.from(row_of(i), column_of(i)));
        epilogue_.finish({row_of(i), together * n_.middle, {column_of(i), column_of(i) + n_.group_size}});
      }
    }
  }

  // Statistics of each channel over parts that stay in cache; then of each group; then the result.
  void add_column_stages() {
    const int64_t part_rows = std::max<int64_t>(32, machine.l1_bytes / sizeof(float) / channels_);
    parts_ = ceil_div(n_.middle, part_rows);
    part_statistics_ = reserve_shared(n_.outer * parts_ * 2 * channels_);
    statistics_ = reserve_shared(n_.outer * 2 * channels_);
    const double part_cycles = 3.0 * n_.middle / parts_ * vectors_in(channels_);
    const auto add = [this](int64_t count, double cycles, void (NormalizeJob::*run)(int64_t) const) {
      add_loop(count, cycles, 0, [=, this](Range items, float*) {
        for (int64_t item = items.first; item < items.last; ++item) (this->*run)(item);
      });
    };
    add(n_.outer * parts_, part_cycles, &NormalizeJob::measure_part);
    add(n_.outer * n_.groups, 8.0 * parts_ * n_.group_size, &NormalizeJob::join_parts);
    add(n_.outer * parts_, part_cycles, &NormalizeJob::normalize_part);
  }

  Range rows_in(int64_t part) const {
    const Range rows = part_of(n_.middle, parts_, part % parts_);
    return {part / parts_ * n_.middle + rows.first, part / parts_ * n_.middle + rows.last};
  }

  void measure_part(int64_t part) const {
    const Range rows = rows_in(part);
    float* means = shared(part_statistics_) + part * 2 * channels_;
    const auto count = static_cast<float>(rows.size());
    const simd::Matrix quotient[] = {{means}, {&count, 0, true}};
    simd::fold_columns(Fold::sum, rows_of(input_, rows.first), n_.subtract_mean ? rows.size() : 0, channels_, means);
    simd::loop_of(ir::Formula::divide)(quotient, 1, channels_, means, 0);
    simd::fold_columns(Fold::squares, rows_of(input_, rows.first), rows.size(), channels_, means + channels_, means);
  }

  // sum (x - m)^2 = the sum over the parts of (their own squares + their count * (their mean - m)^2)
  void join_parts(int64_t item) const {
    const int64_t outer = item / n_.groups;
    const int64_t first = item % n_.groups * n_.group_size;
    const auto sum_over_parts = [&](const auto& term) {
      double sum = 0;
      for (int64_t part = 0; part < parts_; ++part) {
        const float* means = shared(part_statistics_) + (outer * parts_ + part) * 2 * channels_ + first;
        const auto count = static_cast<double>(part_of(n_.middle, parts_, part).size());
        for (int64_t i = 0; i < n_.group_size; ++i) sum += term(count, means[i], means[channels_ + i]);
      }
      return sum;
    };
    const double mean = sum_over_parts([](double count, double own, double) { return count * own; }) /
                        static_cast<double>(n_.middle * n_.group_size);
    const double squares = sum_over_parts([&](double count, double own, double own_squares) {
      return own_squares + count * (own - mean) * (own - mean);
    });
    float* statistics = shared(statistics_) + outer * 2 * channels_ + first;
    std::fill_n(statistics, n_.group_size, static_cast<float>(mean));
    std::fill_n(statistics + channels_, n_.group_size, factor_of(squares));
  }

  void normalize_part(int64_t part) const {
    const Range rows = rows_in(part);
    const float* statistics = shared(statistics_) + part / parts_ * 2 * channels_;
    simd::standardize(rows_of(input_, rows.first), rows.size(), channels_, {statistics}, {statistics + channels_},
                      epilogue_.sink().from(rows.first, 0));
    epilogue_.finish({rows.first, rows.size(), {0, channels_}});
  }

  ir::Normalization n_;
  const View& input_;
  int64_t channels_;
  Epilogue epilogue_;
  int64_t parts_ = 0;
  int64_t part_statistics_ = 0;
  int64_t statistics_ = 0;
};

bool supports(const ir::Call& call) {
  return call.node().is("Normalize") &&
         (takes_floats(call) || (takes_widened(call) && call.attributes().integer("groups") > 1));
}

}  // namespace

const Family normalize_family{
    supports,
    [](const ir::Call&, WeightStore&) { return Recipe{.prepare = prepare<NormalizeJob>, .overwritable_inputs = 1}; },
    always};

}  // namespace tannin::cpu
