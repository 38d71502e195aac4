#pragma once

#include "plugins/gpu/family.hpp"

namespace tannin::gpu {

/// Copies a constant to the device piece by piece, as `constant.type()`.
BufferPointer upload(const Context& context, const ir::Constant& constant);

/// Where weights go. They are read as a matrix, whose element (r, c) is placed at rows[r] + columns[c].
struct Packing {
  std::vector<int> rows;
  std::vector<int> columns;
  /// In elements. What kernels read from the gaps reaches no result.
  int64_t size = 0;

  struct Matrix {
    int64_t k;
    int64_t n;
    /// As the weights are stored; they are always packed as [k][n].
    bool is_transposed;
  };
  /// Set if they are a single matrix, which can stay compressed.
  std::optional<Matrix> matrix;

  /// `read(first element, destination)` gives the source.
  template <typename Element, typename Read>
  void scatter(Element* packed, const Read& read) const {
    // Rows are transposed together, so that each cache line of the result is written in one go.
    constexpr int64_t together = 32;
    const int64_t width = std::ssize(columns);
    std::vector<Element> block(std::min(together, std::ssize(rows)) * width);
    for (int64_t first = 0; first < std::ssize(rows); first += together) {
      const int64_t count = std::min(together, std::ssize(rows) - first);
      read(first * width, std::span(block).first(count * width));
      for (int64_t column = 0; column < width; ++column) {
        Element* start = packed + columns[column];
        for (int64_t row = 0; row < count; ++row) start[rows[first + row]] = block[row * width + column];
      }
    }
  }
};

/// How the second factor of a product lies; see weights.cl.
struct MatrixForm {
  /// Of the elements, or of what codes stand for.
  element::Type type = element::f32;
  bool is_transposed = false;
  /// The output has no axis for n.
  bool is_vector = false;
  bool is_packed = false;
  /// 0 unless it is compressed.
  int code_bits = 0;
  int64_t group = 0;
  element::Type grade_type = element::f32;

  /// Declares the tensor `b`.
  void add_to(Source& source) const;
};

/// Input 1 of a node, in the order that its kernel reads. Constant weights are packed once, and stay as narrow as they
/// are stored. Others are packed into the scratch on each run.
class Weights {
 public:
  Weights(const ir::Node& node, Packing packing, Workshop& workshop);

  element::Type type() const { return form_.type; }
  const MatrixForm& form() const { return form_; }
  bool is_constant() const { return packed_ != nullptr; }
  /// The packed weights, for launches that are added to the task after this.
  Memory locate(const runtime::Operands& operands, Task& task) const;

 private:
  MatrixForm form_;
  std::shared_ptr<const BufferPointer> packed_;
  /// These two are only set for weights that are not constant.
  Packing packing_;
  std::shared_ptr<const Program> packer_;
};

}  // namespace tannin::gpu
