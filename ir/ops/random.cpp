// Random numbers. With both seeds 0 every run draws new ones; otherwise every run draws the same.

#include <array>
#include <bit>
#include <cmath>
#include <random>

#include "ir/ops/signature.hpp"
#include "ir/ops/table.hpp"
#include "ir/ops/wide.hpp"
#include "ir/term.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

/// Philox 4x32-10 (Salmon and others, 2011), as TensorFlow seeds it.
std::array<uint32_t, 4> philox(uint64_t key, uint64_t stream, uint64_t block) {
  const auto low = [](uint64_t x) { return static_cast<uint32_t>(x); };
  std::array<uint32_t, 4> x{low(block), low(block >> 32), low(stream), low(stream >> 32)};
  uint32_t first = low(key), second = low(key >> 32);
  for (int round = 0; round < 10; ++round, first += 0x9E3779B9, second += 0xBB67AE85) {
    const uint64_t a = uint64_t{0xD2511F53} * x[0], b = uint64_t{0xCD9E8D57} * x[2];
    x = {low(b >> 32) ^ x[1] ^ first, low(b), low(a >> 32) ^ x[3] ^ second, low(a)};
  }
  return x;
}

class Words {
 public:
  explicit Words(const Attributes& attributes)
      : key_(attributes.integer("global_seed")),
        stream_(attributes.integer("op_seed")),
        is_twister_(attributes.choice<bool>("alignment", {"tensorflow", "pytorch"})),
        twister_(key_ == 0 && stream_ == 0 ? key_ = std::random_device()() : key_) {}

  /// The low `bits` of one word, or of two.
  uint64_t next(int bits, bool takes_two) {
    const uint64_t high = takes_two ? word() << 32 : 0;
    return (high | word()) & (~uint64_t{0} >> (64 - bits));
  }
  bool is_twister() const { return is_twister_; }

 private:
  uint64_t word() {
    if (is_twister_) return twister_();
    if (count_ % 4 == 0) block_ = philox(key_, stream_, count_ / 4);
    return block_[count_++ % 4];
  }

  uint64_t key_;
  uint64_t stream_;
  bool is_twister_;
  std::mt19937 twister_;
  std::array<uint32_t, 4> block_{};
  uint64_t count_ = 0;
};

Facts infer_uniform(const Call& call) {
  require_integers(call, 0, "the shape");
  return {{call.attributes().type("output_type"), call.input(0).partial_ints()}};
}

// A real takes as many random bits as its fraction has; PyTorch counts the hidden bit too.
void evaluate_uniform(const Call& call, Inputs inputs, Outputs outputs) {
  const element::Type type = outputs[0].get_element_type();
  Words words(call.attributes());
  const double low = scalar_or(inputs, 1, 0), high = scalar_or(inputs, 2, 1);
  require(low < high, "the least value is {}, but must be below the bound, {}", low, high);
  if (type.is_real()) {
    const int fraction = type == element::f64 ? 52 : type == element::f32 ? 23 : type == element::f16 ? 10 : 7;
    const int bits = fraction + (words.is_twister() ? 1 : 0);
    Reals values(outputs[0].get_size());
    const double step = std::ldexp(high - low, -bits);
    for (double& value : values) value = low + step * static_cast<double>(words.next(bits, bits > 32));
    return assign(outputs[0], values);
  }
  const uint64_t first = to_ints(inputs[1]).at(0), range = to_ints(inputs[2]).at(0) - first;
  require(range > 0, "there is no integer from {} up to {}", low, high);
  const bool takes_two = words.is_twister() ? range > UINT32_MAX : type.bitwidth() > 32;
  Ints values(outputs[0].get_size());
  for (int64_t& value : values) {
    const uint64_t bits = words.next(64, takes_two);
    value = first + (takes_two && !words.is_twister() ? std::rotl(bits, 32) : bits) % range;
  }
  assign(outputs[0], values);
}

// (probabilities [batch, classes], count). With replacement, a uniform number is looked up in the running sum. Without,
// the classes with the largest log(u) / p win, which is the same as drawing one after another.
Values decompose_multinomial(const Call& call, Graph& graph, const Values& inputs) {
  const Attributes& attributes = call.attributes();
  const Term given = Term(graph, inputs[0]).to(element::f32);
  const Term p = attributes.flag("log_probs") ? given.apply("Softmax", {}, {{"axis", int64_t{-1}}}) : given;
  const Term count = Term(graph, inputs[1]).to(element::i64).viewed({1});
  const element::Type type = index_type(call, "convert_type");
  const auto uniform = [&](const Term& shape) {
    return shape.apply(
        "RandomUniform", {p.like(0), p.like(1)},
        {{"global_seed", attributes.integer("global_seed")}, {"op_seed", attributes.integer("op_seed")}});
  };
  if (!attributes.flag("with_replacement")) {
    const Term keys = (uniform(p.shape()) * 0.999999 + 1e-30).apply("Log") / p;
    return {keys.apply_all("TopK", {count.viewed({})}, {{"index_element_type", type}})[1]};
  }
  const Term sums = p.apply("CumSum", {p.integer(-1)});
  const Term bounds = sums / sums.slice(-1, -1, Dim::infinity);
  return {bounds.apply("SearchSorted", {uniform(concat({p.sizes(0, -1), count}))},
                       {{"right_mode", true}, {"output_type", type}})};
}

const Rows rows{
    {.name = "RandomUniform",
     .inputs = {3},
     .attributes = {{"output_type", element::f32},
                    {"global_seed", int64_t{0}},
                    {"op_seed", int64_t{0}},
                    {"alignment", std::string("tensorflow")}},
     .host_inputs = {0},
     .infer = infer_uniform,
     .evaluate = evaluate_uniform,
     .is_impure = true},
    {.name = "Multinomial",
     .inputs = {2},
     .attributes = {{"convert_type", element::i64},
                    {"with_replacement", false},
                    {"log_probs", false},
                    {"global_seed", int64_t{0}},
                    {"op_seed", int64_t{0}}},
     .host_inputs = {1},
     .decompose = decompose_multinomial,
     .is_impure = true},
};

}  // namespace
}  // namespace tannin::ir
