// Pack and Unpack: digits of one radix become numbers, and those a stream of bits, with the least significant first.

#include <bit>

#include "frontend/onnx/step.hpp"
#include "system/error.hpp"

namespace tannin::frontend::onnx {
namespace {

using S = const Step&;

Term powers(const Term& x, int64_t radix, int64_t count) {
  return x.integer(radix).apply("Power", {x.integer(count).iota()});
}

/// Each number along the last axis becomes `count` digits.
Term to_digits(const Term& x, int64_t radix, int64_t count) {
  const Term digits = (x.unsqueezed({-1}) / powers(x, radix, count)).apply("Mod", {x.integer(radix)});
  return digits.reshaped({x.sizes(0, -1), x.size(-1) * count});
}

/// Each `count` digits along the last axis become a number; missing ones are 0.
Term to_numbers(const Term& x, int64_t radix, int64_t count) {
  const Term numbers = (x.size(-1) + (count - 1)) / count, none = x.shape() * 0;
  const Term whole = x.padded(none, ir::concat({none.slice(0, 0, -1), numbers * count - x.size(-1)}));
  return (whole.reshaped({x.sizes(0, -1), numbers, x.ints({count})}) * powers(x, radix, count))
      .reduce("ReduceSum", {-1});
}

struct Coding {
  explicit Coding(S s) {
    const int64_t bits = s.integer("bits", 0);
    require(bits >= 0 && bits <= 8, "'bits' is {}, but must be from 1 to 8.", bits);
    radix = bits > 0 ? int64_t{1} << bits : s.count("radix");
    group = bits > 0 ? 1 : s.count("group_size");
    require(radix > 1 && group < 64, "The radix must be at least 2, and a group must fit in 63 bits.");
    width = std::bit_width(static_cast<uint64_t>(ir::product(Ints(group, radix)) - 1));
  }

  int64_t radix;
  /// Digits in one number, and its bits.
  int64_t group;
  int64_t width;
};

Term pack(S s) {
  const Coding coding(s);
  const element::Type word = s.type("output_type", element::u8);
  const int64_t axis = s.integer("axis", -1);
  const Term numbers = to_numbers(s[0].moved(axis, -1).to(element::i64), coding.radix, coding.group);
  return to_numbers(to_digits(numbers, 2, coding.width), 2, word.bitwidth()).to(word).moved(-1, axis);
}

Term unpack(S s) {
  const Coding coding(s);
  const int64_t axis = s.integer("axis", -1);
  const Term bits = to_digits(s[0].moved(axis, -1).to(element::i64), 2, s[0].type().bitwidth());
  const Term digits = to_digits(to_numbers(bits, 2, coding.width), coding.radix, coding.group);
  return digits.slice(-1, s.vector({0}), s[1].viewed({1})).to(element::u8).moved(-1, axis);
}

const Translators rows{{"Pack", pack}, {"Unpack", unpack}};

}  // namespace
}  // namespace tannin::frontend::onnx
