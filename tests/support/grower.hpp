#pragma once

// The steps by which a random graph grows. One that does not suit its operand gives the operand back, or throws.

#include <functional>
#include <random>

#include "tests/support/random_graph.hpp"

namespace tannin::test {

class Grower {
 public:
  explicit Grower(const Genes& genes) : genes_(genes), random_(genes.seed) {}

  RandomGraph grow();

 private:
  using Ints = ir::Ints;
  using Term = ir::Term;

  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() % (high - low + 1)); }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  template <typename T>
  T any(std::initializer_list<T> items) {
    return items.begin()[between(0, std::ssize(items) - 1)];
  }
  std::string word(std::initializer_list<const char*> words) { return any(words); }
  Term any_of(const ir::Terms& terms) { return terms[between(0, std::ssize(terms) - 1)]; }
  Ints each(size_t count, int64_t low, int64_t high);
  int64_t any_axis(const Term& x);
  /// A count of channels, round the edges of vectors and panels.
  int64_t width();
  Ints input_sizes();
  /// Some value whose dims are those of x, except perhaps along one axis.
  Term partner(const Term& x, int64_t free_axis, bool may_broadcast);
  /// A further input of the graph.
  Term input(const Ints& sizes);
  Term stored(element::Type type, const Ints& sizes, double low, double high);
  /// An unknown size is taken as that of the first run's input.
  int64_t known_size(const Term& x, int64_t axis) const;
  int64_t known_count(const Term& x) const;
  static bool is_image(const Term& x) { return x.rank() >= 3 && x.rank() <= 5 && x.dims()[1].is_static(); }
  void step();

  // random_elements.cpp
  Term activation(const Term& x);
  Term with_constant(const Term& x);
  Term binary(const Term& x);
  Term transpose(const Term& x);
  Term reshape(const Term& x);
  /// Arithmetic on both sides of some movement, which it should cross to fuse.
  Term shuffle(const Term& x);
  Term join(const Term& x);
  Term cut(const Term& x);
  Term spread(const Term& x);

  Term reduction(const Term& x);
  Term norm(const Term& x);

  // random_layers.cpp
  Term quantized(const Term& x);
  /// `multiply` of x, which is perhaps quantized by constants or by its own range.
  Term quantized_product(const Term& x, const std::function<Term(const Term&)>& multiply);
  /// Floats, halves, codes with scales or an input, for sums of `terms` products. Outputs lie along `axis`.
  Term matrix(const Ints& sizes, size_t axis, int64_t terms);
  Term epilogue(Term y, int64_t axis);
  bool is_affordable(const Term& x, int64_t products_per_element) const;
  Term convolution(const Term& x);
  Term linear(const Term& x);
  Term product(const Term& x);
  Term attention(const Term& x);
  Term attended(const Term& queries, const Term& keys, const Term& values);
  Term recurrence(const Term& x);
  Term pooling(const Term& x);
  Term resize(const Term& x);
  Term sampling(const Term& x);

  // random_indexing.cpp
  /// Booleans that are only known while running.
  Term coins(const Ints& sizes);
  Term scatter(const Term& x);
  Term elements(const Term& x);
  Term embedding(const Term& x);
  Term control(const Term& x);
  /// A picture of bytes on its way into a first layer.
  Term frame(const Term& x);

  Genes genes_;
  std::mt19937_64 random_;
  Sketch sketch_;
  ir::Terms pool_;
  std::vector<Ints> input_sizes_;
  /// Whether a Reshape leaves a size to be worked out, which no specification can do for an empty tensor.
  bool divides_by_sizes_ = false;
};

}  // namespace tannin::test
