#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "ir/elements.hpp"
#include "system/file.hpp"

namespace tannin::ir {

struct Compression;

/// An immutable array: in memory, as byte ranges of open files, or computed from others as it is read. Copies share the
/// storage, and any thread may read.
/// It may be stored in a narrower type than it has in the graph, so compressed weights are only widened by their user.
class Constant {
 public:
  /// Gives the elements from `first` on.
  using Recipe = std::function<void(int64_t first, std::span<float> values)>;
  /// Gives the stored bytes from `offset` on.
  using Reader = std::function<void(size_t offset, std::span<std::byte> destination)>;

  /// Shares the tensor's memory, which must not change afterwards.
  explicit Constant(const Tensor& tensor);
  /// Throws if the range does not lie inside the file. The offset need not be aligned.
  Constant(element::Type type, Ints sizes, std::shared_ptr<const system::File> file, uint64_t offset);
  /// Holds no elements: each read computes them, and converts them to `type` as the Convert op does.
  Constant(element::Type type, Ints sizes, Recipe recipe);
  /// f32, with the sizes of the codes.
  explicit Constant(const Compression& compression);
  /// Joins along the first axis without a copy. The parts must agree in types and other sizes, and be whole bytes.
  static Constant stack(std::span<const Constant> parts);

  element::Type type() const { return type_; }
  element::Type stored_type() const { return stored_type_; }
  const Ints& sizes() const { return sizes_; }
  int64_t count() const { return product(sizes_); }
  size_t stored_bytes() const { return byte_size(stored_type_, count()); }
  /// Null unless the elements are computed from codes, which a kernel may keep in their place.
  const Compression* compression() const { return compression_.get(); }

  /// The same elements with other sizes.
  Constant reshaped(Ints sizes) const;
  /// The same storage read as `type`, which must hold every value of the stored type exactly.
  Constant widened(element::Type type) const;
  /// The same storage with the type that it is stored in.
  Constant as_stored() const { return widened(stored_type_); }
  /// The nearest values of `type`, computed as they are read.
  Constant rounded(element::Type type) const;

  /// The same elements. Large parts that are in memory let go of it once they have been relocated.
  Constant relocatable() const;
  /// Whether it has such a part that has not been yet.
  bool awaits_relocation() const;
  /// Says that `reader` gives the same bytes, for as long as any copy of those parts is read. Only they are affected.
  void relocate(const Reader& reader) const;

  /// Copies stored bytes, from `offset` on.
  void read_stored(size_t offset, std::span<std::byte> destination) const;
  /// Reads elements from `first` on as floats.
  void read(int64_t first, std::span<float> destination) const;
  /// All elements in `type()`. It may share the constant's memory, so it must not be written to.
  Tensor tensor() const;

 private:
  class Lodging;
  struct Piece {
    Tensor memory;
    std::shared_ptr<const system::File> file;
    uint64_t offset;
    size_t bytes;
    Recipe recipe;
    /// The elements that the recipe gives.
    int64_t count;
    std::shared_ptr<Lodging> lodging;
  };

  element::Type type_;
  element::Type stored_type_;
  Ints sizes_;
  std::vector<Piece> pieces_;
  std::shared_ptr<const Compression> compression_;
};

/// element[i] = (codes[i] - zeros[g]) * scales[g], where g = i / (group * inner) * inner + i % inner.
struct Compression {
  /// Integers of at most 8 bits.
  Constant codes;
  /// f32 vectors.
  Constant scales;
  Constant zeros;
  int64_t group;
  int64_t inner;
};

}  // namespace tannin::ir
