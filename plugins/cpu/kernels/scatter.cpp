// ScatterUpdate and ScatterNDUpdate, which replace whole rows. Where the output overwrites the data, only those rows
// are written. Of two updates to one row the later wins, so threads share the columns and not the updates.

#include <cstring>

#include "ir/ops/reduction.hpp"
#include "plugins/cpu/family.hpp"
#include "system/error.hpp"

namespace tannin::cpu {
namespace {

class ScatterJob final : public Job {
 public:
  ScatterJob(const Machine& machine, const Operands& operands)
      : Job(machine, "scatter"),
        data_(*operands.inputs[0]),
        indices_(*operands.inputs[1]),
        updates_(*operands.inputs[2]),
        output_(*operands.outputs[0]) {
    // An index is a tuple for the axes [first, last).
    const bool is_nd = operands.call.node().is("ScatterNDUpdate");
    const int64_t first = is_nd ? 0 : ir::normalize_axis(operands.call.ints(3)[0], std::ssize(data_.sizes));
    const int64_t last = is_nd ? indices_.sizes.back() : first + 1;
    indexed_.assign(data_.sizes.begin() + first, data_.sizes.begin() + last);
    extents_ = ir::extents_of(data_.sizes, {first, last});
    tuples_ = updates_.count() / (extents_.outer * extents_.inner);
    const size_t size = data_.type.size();
    add_copy(data_, output_);
    const int64_t chunks = machine.chunks_for(updates_.count() * size / 16.0, ceil_div(extents_.inner, grain));
    add_stage(chunks, 0,
              [this, chunks](int64_t chunk, float*) { update(part_of(extents_.inner, chunks, chunk, grain)); });
  }

 private:
  /// Columns that one thread takes at least.
  static constexpr int64_t grain = 256;

  void update(Range columns) {
    const size_t size = data_.type.size();
    for (int64_t tuple = 0, at = 0; tuple < tuples_; ++tuple) {
      int64_t row = 0;
      for (const int64_t length : indexed_) {
        const int64_t index =
            indices_.type == element::i64 ? data_of<int64_t>(indices_)[at++] : data_of<int32_t>(indices_)[at++];
        require(index >= -length && index < length, "the index {} is out of range for an axis of {}", index, length);
        row = row * length + (index < 0 ? index + length : index);
      }
      for (int64_t block = 0; block < extents_.outer; ++block) {
        std::memcpy(
            data_of<std::byte>(output_) + ((block * extents_.middle + row) * extents_.inner + columns.first) * size,
            data_of<std::byte>(updates_) + ((block * tuples_ + tuple) * extents_.inner + columns.first) * size,
            columns.size() * size);
      }
    }
  }

  const View& data_;
  const View& indices_;
  const View& updates_;
  const View& output_;
  ir::Ints indexed_;
  ir::Extents extents_{};
  int64_t tuples_;
};

bool supports(const ir::Call& call) {
  const ir::Node& node = call.node();
  const bool replaces =
      node.is("ScatterUpdate") || (node.is("ScatterNDUpdate") && node.attributes.text("reduction") == "none");
  return replaces && takes_indices(call);
}

}  // namespace

const Family scatter_family{supports, [](const ir::Call&, WeightStore&) {
                              return Recipe{
                                  .prepare = prepare<ScatterJob>, .takes_row_strides = false, .overwritable_inputs = 1};
                            }};

}  // namespace tannin::cpu
