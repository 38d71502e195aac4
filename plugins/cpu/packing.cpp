#include "plugins/cpu/packing.hpp"

namespace tannin::cpu {

Packing::Packing(WeightShape shape, simd::Format format)
    : shape_(std::move(shape)),
      format_(format),
      panels_(shape_.outputs, shape_.panel_vectors),
      depth_(taps() * shape_.inputs) {
  for (int64_t input = 0; taps() > 1 && input < (shape_.inputs_first ? 1 : shape_.inputs); ++input) {
    for (const int64_t tap : shape_.tap_places) places_.push_back(tap * shape_.inputs + input);
  }
}

void Packing::pack(Range rows, const std::byte* source, int64_t row_stride, std::byte* packed) const {
  const int64_t in_group = this->rows() / shape_.groups;
  for (int64_t row = rows.first; row < rows.last;) {
    const int64_t group = row / in_group;
    const Range taken{row - group * in_group, std::min(in_group, rows.last - group * in_group)};
    const std::byte* from = source + (row - rows.first) * row_stride * element_bytes();
    for (int64_t panel = 0; panel < panels_.count(); ++panel) {
      (this->*(shape_.inputs_first ? &Packing::pack_inputs : &Packing::pack_outputs))(taken, from, row_stride, panel,
                                                                                      packed + offset(group, panel));
    }
    row += taken.size();
  }
}

void Packing::unpack(const std::byte* packed, size_t first, std::span<std::byte> destination) const {
  const int64_t size = element_bytes();
  const int64_t in_group = rows() / shape_.groups;
  auto index = static_cast<int64_t>(first) / size;
  int64_t panel = 0;
  Range columns = panels_.columns(panel);
  for (size_t skipped = first % size; !destination.empty(); ++index, skipped = 0) {
    const int64_t row = index / row_length();
    int64_t output = row % in_group;
    int64_t input = index % row_length() / taps();
    if (shape_.inputs_first) std::swap(input, output);
    while (!columns.contains(output)) columns = panels_.columns(panel = output < columns.first ? 0 : panel + 1);
    const int64_t depth = shape_.tap_places[index % taps()] * shape_.inputs + input;
    const int64_t place = (row / in_group * panels_.total_width() + columns.first) * depth_ +
                          depth * round_up(columns.size(), simd::lanes) + output - columns.first;
    const size_t bytes = std::min<size_t>(size - skipped, destination.size());
    std::copy_n(packed + place * size + skipped, bytes, destination.begin());
    destination = destination.subspan(bytes);
  }
}

void Packing::pack_outputs(Range outputs, const std::byte* source, int64_t row_stride, int64_t panel,
                           std::byte* to) const {
  const Range columns = panels_.columns(panel);
  const Range taken = overlap(outputs, columns);
  if (taken.size() <= 0) return;
  simd::transpose(element_bytes(), source + (taken.first - outputs.first) * row_stride * element_bytes(), row_stride,
                  taken.size(), depth_, to + (taken.first - columns.first) * element_bytes(), panels_.width(panel),
                  places_.empty() ? nullptr : places_.data());
  if (taken.last == columns.last) zero_padding({0, depth_}, panel, to);
}

void Packing::pack_inputs(Range inputs, const std::byte* source, int64_t row_stride, int64_t panel,
                          std::byte* to) const {
  const Range columns = panels_.columns(panel);
  const int64_t width = panels_.width(panel);
  const int64_t size = element_bytes();
  source += columns.first * taps() * size;
  if (taps() == 1) {
    simd::copy(size, source, to + inputs.first * width * size, {inputs.size(), row_stride, width},
               {columns.size(), 1, 1});
  } else {
    for (int64_t input = inputs.first; input < inputs.last; ++input, source += row_stride * size) {
      simd::transpose(size, source, taps(), columns.size(), taps(), to + input * width * size, width, places_.data());
    }
  }
  for (int64_t first = 0; first < depth_; first += shape_.inputs) {
    zero_padding({first + inputs.first, first + inputs.last}, panel, to);
  }
}

// The padding's products are never stored, but a denormal there would slow the whole vector.
void Packing::zero_padding(Range depths, int64_t panel, std::byte* to) const {
  static constexpr float zero = 0;
  const int64_t width = panels_.width(panel);
  const int64_t columns = panels_.columns(panel).size();
  if (columns == width) return;
  simd::copy(element_bytes(), &zero, to + (depths.first * width + columns) * element_bytes(), {depths.size(), 0, width},
             {width - columns, 0, 1});
}

}  // namespace tannin::cpu
