#include "tests/support/random_graph.hpp"

#include <algorithm>
#include <random>

#include "ir/evaluation.hpp"

namespace tannin::test {
namespace {

using ir::Ints;
using ir::Term;
using ir::Terms;

// A step that does not suit its operand gives the operand back.
class Grower {
 public:
  explicit Grower(uint64_t seed) : random_(seed) {}

  RandomGraph grow(bool is_dynamic) {
    Ints sizes{between(1, 2), 4 * between(1, 2), between(2, 6), between(1, 6)};
    sizes.resize(between(3, 4));
    PartialShape shape(ir::to_shape(sizes));
    for (size_t axis = 0; axis < sizes.size() && is_dynamic; ++axis) {
      if (axis != 1 && between(0, 2) > 0) shape[axis] = -1;
    }
    pool_ = {sketch_.input(shape)};
    for (int64_t count = between(4, 18); count > 0; --count) {
      const Term next = step(between(0, 2) > 0 ? pool_.back() : any(pool_));
      if (known_count(next) <= 2000 && next.rank() > 0) pool_.push_back(next);
    }
    RandomGraph result{sketch_.giving({pool_.back(), any(pool_), any(pool_)}), {tensors_of({sizes})}};
    for (int run = 0; run < 2 && is_dynamic; ++run) {
      for (size_t axis = 0; axis < sizes.size(); ++axis)
        sizes[axis] = shape[axis].is_static() ? sizes[axis] : between(1, 4);
      result.runs.push_back(tensors_of({sizes}));
    }
    if (const int64_t axis = any<int64_t>({0, 0, 2}); shape[axis].is_dynamic()) {
      sizes[axis] = 0;
      add_if_valid(result, tensors_of({sizes}));
    }
    return result;
  }

 private:
  // Some ops, such as a Reshape with -1, have no meaning for an empty tensor.
  static void add_if_valid(RandomGraph& result, const std::vector<Tensor>& inputs) {
    try {
      ir::evaluate(result.graph, inputs);
    } catch (const Exception&) {
      return;
    }
    result.runs.push_back(inputs);
  }

  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() % (high - low + 1)); }
  template <typename T>
  T any(const std::vector<T>& items) {
    return items[between(0, std::ssize(items) - 1)];
  }
  int64_t any_axis(const Term& x) {
    return any<int64_t>({std::min<int64_t>(1, x.rank() - 1), x.rank() - 1, between(0, x.rank() - 1)});
  }

  static int64_t known_count(const Term& x) {
    int64_t count = 1;
    for (const ir::Dim& dim : x.dims()) count *= dim.is_static() ? dim.value() : 4;
    return count;
  }
  static bool is_image(const Term& x) { return x.rank() >= 3 && x.rank() <= 5 && x.dims()[1].is_static(); }

  // Some value whose dims are those of x, except perhaps along one axis.
  Term partner(const Term& x, int64_t free_axis, bool may_broadcast) {
    Terms fitting;
    for (const Term& other : pool_) {
      bool fits = other.rank() == x.rank();
      for (int64_t axis = 0; axis < x.rank() && fits; ++axis) {
        fits = axis == free_axis || same(x.dims()[axis], other.dims()[axis]) ||
               (may_broadcast && other.dims()[axis].is(1));
      }
      if (fits) fitting.push_back(other);
    }
    return any(fitting);
  }

  Term step(const Term& x) {
    using Step = Term (Grower::*)(const Term&);
    return (this->*any<Step>({&Grower::activation, &Grower::with_constant, &Grower::with_constant, &Grower::binary,
                              &Grower::binary, &Grower::convolution, &Grower::convolution, &Grower::window,
                              &Grower::product, &Grower::transpose, &Grower::reshape, &Grower::reshape, &Grower::join,
                              &Grower::join, &Grower::cut, &Grower::cut, &Grower::spread, &Grower::reduction,
                              &Grower::attention}))(x);
  }

  Term activation(const Term& x) {
    if (between(0, 4) == 0) return x * x.apply("Sigmoid");
    return x.apply(any<std::string_view>({"Relu", "Relu", "Tanh", "Abs", "Negative", "HSwish", "Gelu"}));
  }

  Term with_constant(const Term& x) {
    Ints sizes(between(0, x.rank()));
    for (size_t back = 1; back <= sizes.size(); ++back) {
      const ir::Dim dim = x.dims().end()[-back];
      sizes.end()[-back] = dim.is_static() && between(0, 1) == 0 ? dim.value() : 1;
    }
    const Term constant = sketch_.weights(sizes, 0.5, 1.5);
    const auto op = any<std::string_view>({"Add", "Subtract", "Multiply", "Divide", "Minimum"});
    return op == "Divide" || between(0, 2) > 0 ? x.apply(op, {constant}) : constant.apply(op, {x});
  }

  Term binary(const Term& x) {
    const Term other = partner(x, -1, true);
    const auto op = any<std::string_view>({"Add", "Add", "Subtract", "Multiply", "Maximum"});
    return between(0, 1) == 0 ? x.apply(op, {other}) : other.apply(op, {x});
  }

  Term convolution(const Term& x) {
    if (!is_image(x)) return x;
    const int64_t channels = any<int64_t>({std::min<int64_t>(x.dims()[1].value(), 16), 4, 6});
    const int64_t kernel = any<int64_t>({1, 3});
    return sketch_.convolution(x, channels, kernel, any<int64_t>({1, 1, 2}));
  }

  Term window(const Term& x) {
    if (!is_image(x)) return x;
    const size_t axes = x.rank() - 2;
    if (between(0, 2) == 0) {
      return x.apply("Interpolate", {sketch_.weights({1}, 2, 2), x.ints({between(2, x.rank() - 1)})},
                     {{"mode", std::string("nearest")}, {"shape_calculation_mode", std::string("scales")}});
    }
    const Ints strides(axes, between(1, 2));
    return x.apply(
        any<std::string_view>({"MaxPool", "AvgPool"}), {},
        {{"kernel", Ints(axes, 3)}, {"strides", strides}, {"pads_begin", Ints(axes, 1)}, {"pads_end", Ints(axes, 1)}});
  }

  Term product(const Term& x) {
    if (x.rank() > 1 && between(0, 2) == 0)
      return x.matmul(partner(x, x.rank() - 2, false).moved(x.rank() - 1, x.rank() - 2)).apply("Tanh");
    return x.dims().back().is_static() ? sketch_.linear(x, between(1, 9)) : x;
  }

  Term transpose(const Term& x) {
    const int64_t from = any_axis(x);
    return x.moved(from, any_axis(x));
  }

  Term reshape(const Term& x) {
    const int64_t axis = any_axis(x);
    const ir::Dim size = x.dims()[axis];
    const int64_t kind = between(0, 3);
    if (kind < 2 && axis + 1 < x.rank()) {
      return x.reshaped(
          {x.sizes(0, axis), kind == 0 ? x.ints({-1}) : x.size(axis) * x.size(axis + 1), x.sizes(axis + 2)});
    }
    if (size.is(1)) return x.squeezed({axis});
    if (x.rank() >= 5) return x;
    if (kind == 3 || !size.is_static() || size.value() % 2 != 0) return x.unsqueezed({between(0, x.rank())});
    return x.reshaped({x.sizes(0, axis), x.ints({2, size.value() / 2}), x.sizes(axis + 1)});
  }

  Term join(const Term& x) {
    const int64_t axis = any_axis(x);
    Terms parts{partner(x, axis, false), x};
    if (between(0, 1) == 0) parts.push_back(partner(x, axis, false));
    return concat(parts, axis);
  }

  Term cut(const Term& x) {
    const int64_t axis = any_axis(x);
    const ir::Dim size = x.dims()[axis];
    if (between(0, 7) == 0) {
      // The end is 2, but only the data tells.
      const Term is_huge = x.apply("Greater", {x.like(1e30)}).to(element::i64);
      return x.slice(axis, x.ints({0}), is_huge.reduce("ReduceSum", ir::ints_between(0, x.rank())) + x.ints({2}));
    }
    if (!size.is_static()) return x.slice(axis, 0, between(1, 3));
    const int64_t begin = between(0, size.value() - 1);
    switch (between(0, 3)) {
      case 0: return x.slice(axis, begin, size.value(), between(1, 2));
      case 1: return between(0, 1) == 0 ? x.at(axis, begin) : x.gather(x.ints({begin, 0, -1}), axis);
      default: break;
    }
    if (size.value() % 2 != 0) return x.slice(axis, 0, begin + 1);
    const Terms halves = x.split(axis, 2);
    pool_.push_back(halves[0]);
    return halves[1];
  }

  Term spread(const Term& x) {
    Ints amounts(x.rank());
    amounts[between(0, x.rank() - 1)] = 1;
    if (between(0, 1) == 0) return x.padded(x.ints(amounts), x.ints(amounts));
    for (int64_t& amount : amounts) ++amount;
    return x.apply("Tile", {x.ints(amounts)});
  }

  Term reduction(const Term& x) {
    const Ints axes = between(0, 1) == 0 ? Ints{any_axis(x)} : ir::ints_between(between(0, x.rank() - 1), x.rank());
    switch (between(0, 3)) {
      case 0: return x.apply("Softmax", {}, {{"axis", axes[0]}});
      case 1: return x.apply("MVN", {x.ints(axes)}, {{"eps", 0.1}});
      default: break;
    }
    const bool keeps = between(0, 1) == 0;
    return x.reduce(any<std::string_view>({"ReduceMean", "ReduceMax"}), axes, keeps);
  }

  Term attention(const Term& x) {
    if (x.rank() < 3) return x;
    const Term keys = partner(x, x.rank() - 2, false).apply("Tanh");
    return (x.matmul(keys, true) * 0.25).apply("Softmax", {}, {{"axis", int64_t{-1}}}).matmul(keys);
  }

  std::mt19937_64 random_;
  Sketch sketch_;
  Terms pool_;
};

}  // namespace

RandomGraph random_graph(uint64_t seed, bool is_dynamic) { return Grower(seed).grow(is_dynamic); }

}  // namespace tannin::test
