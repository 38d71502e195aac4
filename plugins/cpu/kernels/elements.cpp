// GatherElements and ScatterElementsUpdate. Each index stands for its own position along one axis.

#include <cstring>

#include "ir/ops/reduction.hpp"
#include "plugins/cpu/family.hpp"
#include "system/error.hpp"

namespace tannin::cpu {
namespace {

/// Where the indices point, a line along their last axis at a time.
class Positions {
 public:
  Positions(const View& data, const View& indices, int64_t axis)
      : indices_(indices),
        axis_(ir::normalize_axis(axis, std::ssize(data.sizes))),
        strides_(ir::dense_strides(data.sizes)),
        axis_size_(data.sizes[axis_]),
        axis_stride_(std::exchange(strides_[axis_], 0)) {}

  int64_t lines() const { return indices_.count() == 0 ? 0 : indices_.count() / indices_.row_length(); }
  /// Runs of so many lines point to elements that no others do.
  int64_t related_lines() const {
    return ir::product(std::span(indices_.sizes).first(strides_.size() - 1).subspan(axis_));
  }

  /// Calls body(element of the indices, element of the data or -1).
  template <typename Body>
  void walk(Range lines, const Body& body) const {
    indices_.type == element::i32 ? walk(data_of<int32_t>(indices_), lines, body)
                                  : walk(data_of<int64_t>(indices_), lines, body);
  }

 private:
  template <typename Index, typename Body>
  void walk(const Index* indices, Range lines, const Body& body) const {
    const int64_t length = indices_.row_length(), size = axis_size_, stride = axis_stride_, step = strides_.back();
    for (int64_t line = lines.first; line < lines.last; ++line) {
      int64_t own = 0;
      for (int64_t axis = std::ssize(strides_) - 2, rest = line; axis >= 0; rest /= indices_.sizes[axis--])
        own += rest % indices_.sizes[axis] * strides_[axis];
      for (int64_t i = line * length; i < (line + 1) * length; ++i, own += step) {
        const int64_t index = indices[i] < 0 ? indices[i] + size : indices[i];
        body(i, index >= 0 && index < size ? own + index * stride : -1);
      }
    }
  }

  const View& indices_;
  int64_t axis_;
  /// Of the data, but zero along the axis.
  ir::Ints strides_;
  int64_t axis_size_;
  int64_t axis_stride_;
};

template <typename T>
std::unique_ptr<Job> prepare_gather(const Machine& machine, const Operands& operands) {
  const View &data = *operands.inputs[0], &indices = *operands.inputs[1], &output = *operands.outputs[0];
  const Positions positions(data, indices, operands.call.attributes().integer("axis"));
  auto job = std::make_unique<Job>(machine, "gather elements");
  job->add_loop(
      positions.lines(), 20 + 3.0 * indices.row_length(), 0, [positions, &data, &output](Range lines, float*) {
        positions.walk(lines, [from = data_of<T>(data), to = data_of<T>(output)](int64_t i, int64_t position) {
          to[i] = position >= 0 ? from[position] : 0;
        });
      });
  return job;
}

template <typename T, bool Adds = false>
std::unique_ptr<Job> prepare_scatter(const Machine& machine, const Operands& operands) {
  const View &data = *operands.inputs[0], &indices = *operands.inputs[1], &updates = *operands.inputs[2];
  const View& output = *operands.outputs[0];
  const Positions positions(data, indices, operands.call.ints(3)[0]);
  const int64_t together = std::max<int64_t>(positions.related_lines(), 1);
  auto job = std::make_unique<Job>(machine, "scatter elements");
  job->add_copy(data, output);
  job->add_loop(positions.lines() / together, together * (20 + 4.0 * indices.row_length()), 0,
                [=, &updates, &output](Range runs, float*) {
                  positions.walk({runs.first * together, runs.last * together},
                                 [from = data_of<T>(updates), to = data_of<T>(output)](int64_t i, int64_t position) {
                                   require(position >= 0, "an index is out of range for the data");
                                   to[position] = Adds ? to[position] + from[i] : from[i];
                                 });
                });
  return job;
}

bool adds_floats(const ir::Call& call) {
  return call.attributes().text("reduction") == "sum" && call.attributes().flag("use_init_val") && takes_floats(call);
}

bool supports(const ir::Call& call) {
  const ir::Node& node = call.node();
  const bool is_known =
      node.is("GatherElements") ||
      (node.is("ScatterElementsUpdate") && (node.attributes.text("reduction") == "none" || adds_floats(call)));
  return is_known && takes_indices(call);
}

Recipe create(const ir::Call& call, WeightStore& /*store*/) {
  const bool gathers = call.node().is("GatherElements");
  const auto moving = [=]<typename T>(T) { return gathers ? prepare_gather<T> : prepare_scatter<T>; };
  const size_t size = call.input(0).type.size();
  return {.prepare = !gathers && adds_floats(call) ? prepare_scatter<float, true>
                     : size == 1                   ? moving(uint8_t())
                     : size == 2                   ? moving(uint16_t())
                     : size == 4                   ? moving(uint32_t())
                                                   : moving(uint64_t()),
          .takes_row_strides = false,
          .overwritable_inputs = gathers ? 0 : 1};
}

}  // namespace

const Family elements_family{supports, create};

}  // namespace tannin::cpu
