#pragma once

// Seeded choices of awkward sizes, thread counts and epilogues.

#include <random>

#include "tests/support/trial.hpp"

namespace tannin::test {

class Draw {
 public:
  explicit Draw(uint64_t seed) : random_(seed) { trial.settings.threads = of({1, 2, 3, 16}); }

  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() % (high - low + 1)); }
  bool flag() { return between(0, 1) == 1; }
  template <typename T>
  T of(std::initializer_list<T> options) {
    return options.begin()[between(0, std::ssize(options) - 1)];
  }
  ir::Ints each(int64_t count, int64_t low, int64_t high) {
    ir::Ints values(count);
    for (int64_t& value : values) value = between(low, high);
    return values;
  }
  /// Round the edges of vectors, tiles and panels of every instruction set.
  int64_t width() { return of({1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 33, 48, 63, 64, 65, 81, 130}); }

  ir::Term input(const ir::Ints& sizes, element::Type type = element::f32) {
    sizes_.push_back(sizes);
    return trial.input(sizes, type);
  }
  /// A constant of some stored type, or now and then an input.
  ir::Term weights(const ir::Ints& sizes) {
    return between(0, 4) == 0 ? input(sizes)
                              : trial.weights(sizes, of({element::f32, element::f32, element::f16, element::i8}));
  }

  /// What fits in registers, what needs the interpreter, or both.
  ir::Term epilogue(ir::Term x, int64_t channel_axis) {
    const ir::Ints sizes = x.fact().sizes();
    ir::Ints channel(sizes.size(), 1);
    if (!sizes.empty())
      channel[ir::normalize_axis(channel_axis, x.rank())] = sizes[ir::normalize_axis(channel_axis, x.rank())];
    if (between(0, 3) == 0) x = x * trial.weights(channel);
    if (flag()) x = x + trial.weights(channel);
    if (between(0, 2) == 0) x = x + input(sizes) * 2;
    switch (between(0, 6)) {
      case 0: return x.apply("Relu");
      case 1: return x.apply("HSwish");
      case 2: return x.apply("PRelu", {x.like(0.25)});
      case 3: return x.apply("Swish");
      case 4: return x.apply("Gelu") * input(some_of(sizes)) + x;
      default: return x;
    }
  }

  /// A shape that broadcasts to `sizes`.
  ir::Ints some_of(ir::Ints sizes) {
    for (int64_t& size : sizes) size = flag() ? size : 1;
    return sizes;
  }

  testing::AssertionResult matches(const ir::Term& output, double tolerance = 2e-5) {
    trial.output(output);
    return trial.matches(sizes_, tolerance) << " on " << trial.settings.threads << " threads\n"
                                            << to_string(trial.graph);
  }

  Trial trial{"CPU"};

 private:
  std::mt19937_64 random_;
  std::vector<ir::Ints> sizes_;
};

inline ir::Ints joined(ir::Ints first, const ir::Ints& second) {
  first.append_range(second);
  return first;
}

}  // namespace tannin::test
