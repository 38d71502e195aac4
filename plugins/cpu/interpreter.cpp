#include "plugins/cpu/interpreter.hpp"

#include <array>
#include <set>

namespace tannin::cpu {
namespace {

using ir::Formula;
using ir::Operand;

constexpr size_t most_streams = 16;
constexpr size_t most_steps = 64;
// The floats of all slots together, and of one: they and the operands' own lines share L1.
constexpr int64_t pool_floats = 6144;
constexpr int64_t most_tile_floats = 2048;

bool is_native(element::Type type) { return type == element::f32 || type == element::boolean; }

bool is_arithmetic(Formula formula) {
  return (formula > Formula::convert && formula < Formula::is_nan) ||
         (formula >= Formula::add && formula <= Formula::elu);
}

// Calls run(first element in the tensor, first in the slot, count) for each contiguous run of a tile.
template <typename Run>
void for_runs(int64_t offset, int64_t stride, int64_t rows, int64_t columns, const Run& run) {
  if (stride == columns) return run(offset, 0, rows * columns);
  for (int64_t row = 0; row < rows; ++row) run(offset + row * stride, row * columns, columns);
}

}  // namespace

bool Interpreter::can_run(const ir::Chain& chain) {
  std::set<int> inputs;
  for (const ir::Instruction& step : chain) {
    const bool converts = step.formula == Formula::convert;
    if (simd::loop_of(step.formula) == nullptr) return false;
    if (step.type == element::boolean && is_arithmetic(step.formula)) return false;
    if (!is_native(step.type) && !(converts && &step == &chain.back() && step.type.bitwidth() >= 8)) return false;
    for (const Operand& argument : step.arguments) {
      const bool is_input = argument.kind == Operand::Kind::input;
      if (is_input) inputs.insert(argument.index);
      const bool fits = step.type == element::f32 || (step.type == element::boolean && argument.type.is_integral());
      const bool is_widened = converts && is_input && fits && argument.type.bitwidth() >= 8;
      if (!is_native(argument.type) && !is_widened) return false;
    }
  }
  return inputs.size() < most_streams && chain.size() <= most_steps;
}

Interpreter::Interpreter(const ir::Chain& chain, size_t first_step, const Operands& operands, const View* head) {
  stream_of(*operands.outputs[0]);
  translate(chain, first_step, operands, {Place::Kind::stream, head != nullptr ? stream_of(*head) : 0});
  merge_axes(head == nullptr);
  // Short rows fill vectors badly, so a tile without gaps is run as one row.
  for (Stream& stream : std::span(streams_).subspan(1)) {
    const int64_t stride = stream.strides[row_sizes_.size() - 1];
    const bool is_flat = stride == (stream.strides.back() == 0 && columns_ > 1 ? 0 : columns_);
    if (stream.slot < 0 && columns_ > 1 && columns_ < simd::lanes && !is_flat) stream.slot = slots_++;
  }
}

int Interpreter::stream_of(const View& view) {
  const auto known = std::ranges::find(streams_, &view, &Stream::view);
  if (known != streams_.end()) return static_cast<int>(known - streams_.begin());
  const size_t rank = std::max<size_t>(1, (streams_.empty() ? view : *streams_[0].view).sizes.size());
  Stream stream{&view, ir::Ints(rank, 0), view.type == element::f32 ? -1 : slots_++};
  if (!streams_.empty() && view.is_dense() && rows_ahead(view) > 0) stream.ahead = simd::fetch_distance;
  int64_t stride = 1;
  for (size_t back = 1; back <= std::min(rank, view.sizes.size()); ++back) {
    const int64_t size = view.sizes[view.sizes.size() - back];
    stream.strides[rank - back] = size == 1 ? 0 : stride;
    stride = back == 1 ? view.row_stride : stride * size;
  }
  streams_.push_back(std::move(stream));
  return static_cast<int>(streams_.size()) - 1;
}

void Interpreter::translate(const ir::Chain& chain, size_t first_step, const Operands& operands, Place head) {
  std::vector<size_t> last_use(chain.size());
  for (size_t i = first_step; i < chain.size(); ++i) {
    for (const Operand& argument : chain[i].arguments) {
      if (argument.kind == Operand::Kind::step) last_use[argument.index] = i;
      if (argument.kind == Operand::Kind::input) stream_of(*operands.inputs[argument.index]);
    }
  }
  const Place output{Place::Kind::stream, 0};
  std::vector<Place> results(chain.size(), head);
  std::set<int> free_slots;
  for (size_t i = first_step; i < chain.size(); ++i) {
    Step step{simd::loop_of(chain[i].formula), {}, output};
    for (const Operand& argument : chain[i].arguments) {
      Place place = argument.kind == Operand::Kind::step ? results[argument.index] : head;
      if (argument.kind == Operand::Kind::input) place.index = stream_of(*operands.inputs[argument.index]);
      if (argument.kind == Operand::Kind::literal)
        place = {Place::Kind::literal, 0, static_cast<float>(argument.value)};
      if (place.kind == Place::Kind::slot && last_use[argument.index] == i) free_slots.insert(place.index);
      step.arguments.push_back(place);
    }
    if (chain[i].formula == Formula::convert && chain[i].type == element::boolean) {
      step.loop = simd::loop_of(Formula::not_equal);
      step.arguments.push_back({Place::Kind::literal});
    }
    if (i + 1 < chain.size()) {
      step.result = {Place::Kind::slot, free_slots.empty() ? slots_++ : free_slots.extract(free_slots.begin()).value()};
    }
    results[i] = step.result;
    steps_.push_back(std::move(step));
  }
}

void Interpreter::merge_axes(bool may_reshape) {
  ir::Ints sizes = streams_[0].view->sizes;
  if (sizes.empty()) sizes = {1};
  const auto erase = [&](size_t axis) {
    sizes.erase(sizes.begin() + axis);
    for (Stream& stream : streams_) stream.strides.erase(stream.strides.begin() + axis);
  };
  for (size_t axis = sizes.size() - 1; axis-- > 0;) {
    const size_t inner = axis + 1;
    const bool is_last = inner + 1 == sizes.size();
    const auto all = [&](const auto& test) { return std::ranges::all_of(streams_, test, &Stream::strides); };
    if (sizes[axis] == 1) {
      erase(axis);
    } else if (is_last && !may_reshape) {
      continue;
    } else if (sizes[inner] == 1) {
      if (all([&](const ir::Ints& strides) { return strides[axis] <= 1; })) erase(inner);
    } else if (all([&](const ir::Ints& strides) { return strides[axis] == strides[inner] * sizes[inner]; })) {
      sizes[inner] *= sizes[axis];
      erase(axis);
    }
  }
  if (sizes.size() == 1) {
    sizes.insert(sizes.begin(), 1);
    for (Stream& stream : streams_) stream.strides.insert(stream.strides.begin(), 0);
  }
  columns_ = sizes.back();
  row_sizes_.assign(sizes.begin(), sizes.end() - 1);
}

void Interpreter::run(const Block& block) const {
  // With no slot there is nothing to keep in cache.
  const int64_t tile = slots_ == 0 ? std::numeric_limits<int32_t>::max()
                                   : std::min(most_tile_floats, pool_floats / slots_ / 16 * 16 - 16);
  const int64_t tile_columns = std::min(tile, block.columns.size());
  for (int64_t done = 0; done < block.rows;) {
    const int64_t row = block.row + done * block.row_step;
    const int64_t in_axis = ceil_div(row_sizes_.back() - row % row_sizes_.back(), block.row_step);
    const int64_t rows = std::min({block.rows - done, in_axis, tile / tile_columns});
    for (int64_t column = block.columns.first; column < block.columns.last; column += tile_columns) {
      std::array<int64_t, most_streams> offsets;
      for (size_t i = 0; i < streams_.size(); ++i) offsets[i] = column * streams_[i].strides.back();
      int64_t rest = row;
      for (size_t axis = row_sizes_.size(); axis-- > 0; rest /= row_sizes_[axis]) {
        const int64_t index = rest % row_sizes_[axis];
        for (size_t i = 0; i < streams_.size(); ++i) offsets[i] += index * streams_[i].strides[axis];
      }
      run_tile(offsets.data(), rows, block.row_step, std::min(tile_columns, block.columns.last - column));
    }
    done += rows;
  }
}

void Interpreter::run_tile(const int64_t* offsets, int64_t rows, int64_t row_step, int64_t columns) const {
  alignas(64) std::array<float, pool_floats> pool;
  const auto slot = [&](int index) { return pool.data() + index * (round_up(rows * columns, 16) + 16); };
  const auto stride_of = [&](const Stream& stream) { return stream.strides[row_sizes_.size() - 1] * row_step; };

  std::array<simd::Matrix, most_streams> tiles;
  for (size_t i = 0; i < streams_.size(); ++i) {
    const Stream& stream = streams_[i];
    const bool is_broadcast = stream.strides.back() == 0;
    if (stream.view->type == element::f32) {
      tiles[i] = {data_of(*stream.view) + offsets[i], stride_of(stream), is_broadcast, stream.ahead};
      if (stream.slot < 0) continue;
      simd::make_dense(tiles[i], rows, columns, slot(stream.slot));
      tiles[i] = {slot(stream.slot), columns};
      continue;
    }
    tiles[i] = {slot(stream.slot), is_broadcast ? 1 : columns, is_broadcast};
    if (i == 0) continue;
    for_runs(offsets[i], stride_of(stream), rows, tiles[i].stride, [&](int64_t first, int64_t place, size_t count) {
      const element::Type type = stream.view->type;
      const std::byte* array = data_of<std::byte>(*stream.view) + first * type.size();
      const std::span values(slot(stream.slot) + place, count);
      const int64_t done = simd::to_floats(type, array, std::ssize(values), values.data());
      if (done < std::ssize(values)) ir::load<float>(type, array, done, values.subspan(done));
    });
  }

  const auto matrix_of = [&](const Place& place) -> simd::Matrix {
    if (place.kind == Place::Kind::literal) return {&place.literal, 0, true};
    return place.kind == Place::Kind::slot ? simd::Matrix{slot(place.index), columns} : tiles[place.index];
  };
  for (const Step& step : steps_) {
    const simd::Matrix result = matrix_of(step.result);
    std::array<simd::Matrix, 3> arguments;
    bool is_flat = result.stride == columns;
    for (size_t i = 0; i < step.arguments.size(); ++i) {
      simd::Matrix& x = arguments[i] = matrix_of(step.arguments[i]);
      if (columns == 1) x.is_broadcast = x.stride == 0;
      is_flat = is_flat && x.stride == (x.is_broadcast ? 0 : columns);
    }
    step.loop(arguments.data(), is_flat ? 1 : rows, is_flat ? rows * columns : columns, const_cast<float*>(result.data),
              result.stride);
  }

  const Stream& output = streams_[0];
  if (output.slot < 0) return;
  for_runs(offsets[0], stride_of(output), rows, columns, [&](int64_t first, int64_t place, size_t count) {
    const element::Type type = output.view->type;
    std::byte* array = data_of<std::byte>(*output.view) + first * type.size();
    const std::span values(slot(output.slot) + place, count);
    const int64_t done = simd::from_floats(type, values.data(), std::ssize(values), array);
    if (done < std::ssize(values)) ir::store<float>(type, array, done, values.subspan(done));
  });
}

}  // namespace tannin::cpu
