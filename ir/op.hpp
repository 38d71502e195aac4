#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ir/attributes.hpp"
#include "ir/chain.hpp"
#include "ir/fact.hpp"
#include "ir/region.hpp"

namespace tannin::ir {

struct Node;
struct Value;
class Graph;

using Facts = std::vector<Fact>;
using Values = std::vector<Value>;

/// A node together with what is known of its inputs: the graph's facts while compiling, concrete ones while running.
/// It shows the op as the op table defines it: without the epilogue's operands, and with the channels of input 0 first.
class Call {
 public:
  /// With the facts that the graph holds.
  explicit Call(const Node& node);
  /// With one fact for each of the node's inputs. They must outlive the Call.
  Call(const Node& node, std::span<const Fact* const> inputs);

  const Node& node() const { return *node_; }
  const Attributes& attributes() const;
  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const;
  /// Throws if the node has no such input.
  const Fact& input(int index) const;
  /// The contents of a host input, which are always known while running. They throw if they are not.
  Ints ints(int index) const;
  Reals reals(int index) const;

 private:
  const Node* node_;
  std::vector<const Fact*> inputs_;
  std::optional<Fact> channels_first_;
};

/// A set of a node's inputs.
class InputSet {
 public:
  constexpr InputSet(std::initializer_list<int> indices = {}) {
    for (const int index : indices) bits_ |= 1U << index;
  }
  constexpr bool contains(size_t index) const { return index < 32 && ((bits_ >> index) & 1U) != 0; }

 private:
  uint32_t bits_ = 0;
};

/// One row of the op table. An op is computed by exactly one of `is_view`, `chain`, `regions`, `evaluate` and
/// `decompose`; only an op with `evaluate` may have a decomposition as well. Its functions throw plain messages,
/// and the caller adds the layer's name.
struct Op {
  struct Arity {
    int min;
    int max = min;
  };
  static constexpr int any_number = 1 << 20;

  std::string_view name;
  Arity inputs{1};
  /// The number of outputs, unless the node is given another (Split).
  int outputs = 1;
  /// Every attribute, with its default. The default's kind is the attribute's kind.
  Attributes attributes = {};
  /// Inputs such as axes or a target shape, whose contents `infer` and the op's parameters are read from. They are on
  /// the host before the op is prepared, and no kernel reads them.
  InputSet host_inputs = {};

  /// Checks the inputs and gives the outputs' types and shapes. Any size or rank may be unknown. An op whose outputs
  /// have the type of input 0 may simply call `Fact::dims`: if that meets an unknown rank, so do the outputs.
  /// Null for an op with `chain` (its inputs broadcast) or with `decompose` alone (the decomposition is inferred).
  Facts (*infer)(const Call& call) = nullptr;

  /// The output holds the elements of input 0, in the same order.
  bool is_view = false;
  /// An element-wise op as a chain over its inputs.
  Chain (*chain)(const Call& call) = nullptr;
  /// A movement op as strided copies. The call and `outputs` are concrete.
  Regions (*regions)(const Call& call, std::span<const Fact> outputs) = nullptr;
  /// The naive loop that specifies the op. The call is concrete. The outputs are allocated, except that the op must
  /// `set_shape` those whose size depends on data.
  void (*evaluate)(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs) = nullptr;
  /// Adds simpler nodes to `graph` that compute the same from `inputs`, whose ranks are known but whose sizes may not
  /// be. Returns nothing if more must be known first.
  Values (*decompose)(const Call& call, Graph& graph, const Values& inputs) = nullptr;

  /// The size of an output depends on the contents of an input that is not a host input (NonZero).
  bool is_data_sized = false;
  /// Two runs may differ, or a run has an effect: the op is never folded, merged or dropped as a duplicate.
  bool is_impure = false;
  /// Only passes make it; no file holds it.
  bool is_internal = false;
};

/// Null if there is no such op.
const Op* find_op(std::string_view name);
/// Throws if there is no such op.
const Op& op_named(std::string_view name);
/// Sorted by name.
std::span<const Op> all_ops();

}  // namespace tannin::ir
