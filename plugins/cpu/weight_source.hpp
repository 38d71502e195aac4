#pragma once

#include "plugins/cpu/packing.hpp"

namespace tannin::cpu {

/// A constant, read as the rows that a Packing takes.
class WeightSource {
 public:
  /// As f32, or as f16 if that loses nothing.
  static WeightSource of_floats(const ir::Constant& constant, const WeightShape& shape, bool may_be_half);
  /// As words that hold neighbouring inputs in the constant's own type. The last word is padded with zeros.
  static WeightSource of_words(const ir::Constant& constant, const WeightShape& shape);

  Packing packing() const;
  /// `memory` has room for twice as many rows.
  const std::byte* read(const Packing& packing, Range rows, float* memory) const;
  /// Lets the packed weights stand in for the constant, if they hold its very bytes. Both arguments must last.
  void relocate(const Packing& packing, const std::byte* packed) const;

 private:
  WeightSource(ir::Constant constant, WeightShape shape, simd::Format format)
      : constant_(std::move(constant)), shape_(std::move(shape)), format_(format) {}

  int64_t per_word() const;
  const std::byte* read_joined(const Packing& packing, Range rows, std::byte* memory) const;
  const std::byte* read_words(const Packing& packing, Range rows, std::byte* memory) const;

  ir::Constant constant_;
  WeightShape shape_;
  simd::Format format_;
};

inline bool is_byte(element::Type type) { return type == element::i8 || type == element::u8; }

}  // namespace tannin::cpu
