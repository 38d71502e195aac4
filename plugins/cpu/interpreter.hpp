#pragma once

#include "plugins/cpu/job.hpp"

namespace tannin::cpu {

/// A part of a tensor that is seen as rows: the rows row, row + row_step, ..., and a run of columns in each.
struct Block {
  int64_t row;
  int64_t rows;
  Range columns;
  int64_t row_step = 1;
};

/// Runs a chain over tiles that fit in L1, one vector loop for each of its steps.
class Interpreter {
 public:
  /// It computes on f32 and booleans. Other types may only be converted from and to, at the chain's ends.
  static bool can_run(const ir::Chain& chain);

  /// Runs an epilogue's steps from `first_step` on. `head` holds the result of the step before, and may be the output.
  /// Without one, the rows and columns are the longest that the operands allow, and not the output's own.
  Interpreter(const ir::Chain& chain, size_t first_step, const Operands& operands, const View* head);

  int64_t rows() const { return ir::product(row_sizes_); }
  int64_t columns() const { return columns_; }
  int64_t steps() const { return std::ssize(steps_); }
  void run(const Block& block) const;

 private:
  /// A tensor, broadcast to the output's shape. The first is the output.
  struct Stream {
    const View* view;
    /// One for each of the row axes, and then 0 or 1 for the columns.
    ir::Ints strides;
    /// Where it is staged, if it is not f32, or has short rows with gaps.
    int slot = -1;
    int64_t ahead = 0;
  };
  struct Place {
    enum class Kind : uint8_t { stream, slot, literal };
    Kind kind;
    int index = 0;
    float literal = 0;
  };
  struct Step {
    simd::FormulaLoop loop;
    std::vector<Place> arguments;
    Place result;
  };

  void translate(const ir::Chain& chain, size_t first_step, const Operands& operands, Place head);
  int stream_of(const View& view);
  void merge_axes(bool may_reshape);
  void run_tile(const int64_t* offsets, int64_t rows, int64_t row_step, int64_t columns) const;

  std::vector<Stream> streams_;
  std::vector<Step> steps_;
  int slots_ = 0;
  ir::Ints row_sizes_;
  int64_t columns_ = 1;
};

}  // namespace tannin::cpu
