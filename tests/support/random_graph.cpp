#include <algorithm>

#include "ir/evaluation.hpp"
#include "tests/support/grower.hpp"

namespace tannin::test {

using ir::Ints;
using ir::Term;
using ir::Terms;

RandomGraph random_graph(const Genes& genes) { return Grower(genes).grow(); }

RandomGraph Grower::grow() {
  Ints sizes = input_sizes();
  PartialShape shape(ir::to_shape(sizes));
  const size_t fixed_axis = sizes.size() == 3 && one_in(2) ? 2 : 1;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (!one_in(3) && axis != fixed_axis && genes_.is_dynamic) shape[axis] = -1;
  }
  pool_ = {sketch_.input(shape)};
  input_sizes_ = {sizes};
  const int64_t steps = genes_.is_wide ? between(1, 7) : between(4, Genes::most_steps);
  const uint64_t first_seed = random_();
  for (int64_t i = 0; i < steps; ++i) {
    random_.seed(first_seed + i);
    if (!genes_.skipped[i]) step();
  }

  random_.seed(first_seed - 1);
  Terms outputs{pool_.back()};
  for (int64_t count = between(0, 2); count > 0; --count) outputs.push_back(any_of(pool_));
  RandomGraph result{sketch_.giving(outputs)};
  for (int run = 0; run < (shape.is_static() ? 1 : 4); ++run) {
    // The mean of nothing is NaN, whose code no specification gives.
    const bool may_be_empty = run == 3 && !genes_.is_quantized && !divides_by_sizes_;
    for (size_t axis = 0; axis < sizes.size() && run > 0; ++axis) {
      if (shape[axis].is_dynamic()) input_sizes_[0][axis] = may_be_empty && one_in(3) ? 0 : between(1, sizes[axis] + 1);
    }
    const std::vector<Tensor> inputs = tensors_of(input_sizes_);
    try {
      result.expected.push_back(ir::evaluate(result.graph, inputs));
      result.runs.push_back(inputs);
    } catch (const Exception&) {
      continue;  // Some ops have no meaning for an empty tensor.
    }
  }
  return result;
}

Ints Grower::input_sizes() {
  const int64_t batch = any({1, 1, 2, 3});
  if (!genes_.is_wide) {
    Ints sizes{batch, any({1, 3, 4, 4, 8, 8, 17}), between(1, 6), between(1, 6), between(1, 3)};
    sizes.resize(any({2, 3, 3, 4, 4, 4, 5}));
    // Some kernels give each short row a lane of a vector.
    if (sizes.size() == 2 && !one_in(3)) sizes[0] = any({7, 9, 15, 17, 17, 33, 63, 65});
    return sizes;
  }
  switch (between(0, 5)) {
    case 3: return {1, any({70, 140, 300}), any({8, 16, 21})};
    case 0: return {batch, any({1, 1, 2, 5, 16, 19, 23, 40}), any({64, 96, 97, 128, 200, 256, 330})};
    case 1: return {any({1, 6, 17, 29, 40}), any({95, 128, 200, 513, 1100})};
    case 2: return {batch, any({1, 3, 4, 8}), between(9, 40), between(9, 40)};
    default:
      return {std::min<int64_t>(batch, 2), any({16, 24, 32, 33, 48, 64, 70, 130}), between(5, 18), between(5, 18)};
  }
}

void Grower::step() {
  using Step = Term (Grower::*)(const Term&);
  const Step layer = any({&Grower::convolution, &Grower::convolution, &Grower::convolution, &Grower::convolution,
                          &Grower::linear, &Grower::linear, &Grower::linear, &Grower::product, &Grower::attention,
                          &Grower::recurrence, &Grower::pooling, &Grower::pooling, &Grower::resize, &Grower::sampling});
  const Step other = any({&Grower::activation, &Grower::with_constant, &Grower::with_constant, &Grower::binary,
                          &Grower::binary, &Grower::transpose, &Grower::reshape, &Grower::reshape, &Grower::join,
                          &Grower::join, &Grower::cut, &Grower::cut, &Grower::spread, &Grower::scatter,
                          &Grower::reduction, &Grower::norm, &Grower::quantized, &Grower::shuffle, &Grower::shuffle});
  const Step rare = any({&Grower::elements, &Grower::elements, &Grower::embedding, &Grower::control, &Grower::frame,
                         &Grower::reduction, &Grower::norm});
  const bool is_long = input_sizes_[0].size() == 3 && input_sizes_[0][1] >= 70;
  const bool leads = genes_.is_wide && pool_.size() == 1 && !one_in(3);
  const Step chosen = leads                                      ? (is_long ? &Grower::attention : &Grower::convolution)
                      : one_in(10)                               ? rare
                      : between(0, 9) < (genes_.is_wide ? 5 : 3) ? layer
                                                                 : other;
  try {
    const Term next = (this->*chosen)(one_in(3) ? any_of(pool_) : Term(pool_.back()));
    if (known_count(next) <= (genes_.is_wide ? 60000 : 2000) && next.rank() > 0) pool_.push_back(next);
  } catch (const Exception&) {
    return;  // The shapes do not suit the op.
  }
}

Ints Grower::each(size_t count, int64_t low, int64_t high) {
  Ints values(count);
  for (int64_t& value : values) value = between(low, high);
  return values;
}

int64_t Grower::any_axis(const Term& x) {
  return any<int64_t>({std::min<int64_t>(1, x.rank() - 1), x.rank() - 1, between(0, x.rank() - 1)});
}

int64_t Grower::width() {
  return genes_.is_wide ? any({1, 3, 15, 16, 17, 32, 33, 48, 63, 64, 65, 96, 130, 200, 270, 330, 600})
                        : any({1, 2, 3, 4, 4, 6, 8, 9, 16, 17});
}

Term Grower::input(const Ints& sizes) {
  input_sizes_.push_back(sizes);
  return sketch_.input(ir::to_shape(sizes));
}

Term Grower::stored(element::Type type, const Ints& sizes, double low, double high) {
  ir::Graph& graph = *pool_[0].graph;
  return {graph, graph.add_constant(random_tensor(type, sizes, random_(), low, high))};
}

int64_t Grower::known_size(const Term& x, int64_t axis) const {
  if (x.dims()[axis].is_static()) return x.dims()[axis].value();
  return std::max<int64_t>(2, input_sizes_[0][std::min<size_t>(axis, input_sizes_[0].size() - 1)]);
}

int64_t Grower::known_count(const Term& x) const {
  int64_t count = 1;
  for (int64_t axis = 0; axis < x.rank(); ++axis) count *= known_size(x, axis);
  return count;
}

Term Grower::partner(const Term& x, int64_t free_axis, bool may_broadcast) {
  Terms fitting;
  for (const Term& other : pool_) {
    bool fits = other.rank() == x.rank();
    for (int64_t axis = 0; axis < x.rank() && fits; ++axis) {
      fits =
          axis == free_axis || same(x.dims()[axis], other.dims()[axis]) || (may_broadcast && other.dims()[axis].is(1));
    }
    if (fits) fitting.push_back(other);
  }
  if (!fitting.empty()) return any_of(fitting);
  return std::ranges::all_of(x.dims(), &ir::Dim::is_static) ? input(x.fact().sizes()) : x;
}

}  // namespace tannin::test
