#include "plugins/cpu/words.hpp"

namespace tannin::cpu {

WordRows::WordRows(Job& job, const View& view, int64_t groups) : view_(&view), rows_ahead_(cpu::rows_ahead(view)) {
  constexpr int64_t word = sizeof(float);
  const auto size = static_cast<int64_t>(view.type.size());
  const int64_t bytes = view.row_length() / groups * size;
  const int64_t stride_bytes = view.row_stride * size;
  depth_ = ceil_div(bytes, word);
  stride_ = stride_bytes / word;
  if (bytes % word == 0 && stride_bytes % word == 0) return;
  stride_ = groups * depth_;
  const int64_t rows = view.count() / std::max<int64_t>(view.row_length(), 1);
  padded_ = {element::f32, {rows, stride_}, stride_};
  view_ = &padded_;
  job.place_in_shared(padded_);
  job.add_loop(rows, 4.0 * groups * vectors_in(bytes), 0, [=, this, &view](Range own, float*) {
    for (int64_t group = 0; group < groups; ++group) {
      simd::pad_rows(data_of<uint8_t>(view) + own.first * stride_bytes + group * bytes,
                     data_of<uint8_t>(padded_) + (own.first * stride_ + group * depth_) * word,
                     {own.size(), stride_bytes, stride_ * word}, bytes, depth_ * word);
    }
  });
}

bool can_multiply(const ir::Call& call, int64_t depth) {
  const element::Type rows = call.input(0).type;
  const ir::Fact& weights = call.input(1);
  if (rows == element::f32) return weights.type == element::f32;
  if (!takes_widened(call) || !weights.constant) return false;
  // So many products of bytes cannot overflow 32 bits.
  constexpr int64_t most_bytes = 1 << 16;
  return rows == element::u8 ? weights.type == element::i8 && depth <= most_bytes : weights.type == rows;
}

}  // namespace tannin::cpu
