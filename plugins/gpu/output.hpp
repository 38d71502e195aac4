#pragma once

#include "plugins/gpu/chain.hpp"
#include "plugins/gpu/driver/task.hpp"
#include "plugins/gpu/source.hpp"

namespace tannin::gpu {

/// The end of a kernel: the node's chain, applied to quads of results, and the store into its first output.
/// The code is generated for how each operand broadcasts, and every size is an argument. See output.cl for its use.
class Output {
 public:
  /// Whether the node's kernel could end with `chain`.
  static bool can_apply(const ir::Node& node, const ir::Chain& chain);

  /// Stores floats as they are.
  Output();
  /// `head` is the type of what the kernel itself computes, and `quads` what it stores.
  Output(const ir::Node& node, element::Type head, Quads quads);

  void add_to(Source& source) const;
  /// What OUTPUT_PARAMETERS stands for.
  Arguments arguments(const runtime::Operands& operands) const;

 private:
  /// How an operand relates to the output along some axes.
  enum class Reach : uint8_t { repeats, follows, unknown };

  struct Operand {
    int input;
    element::Type type;
    bool is_constant;
    /// For each run, and then for the last axis.
    std::vector<Reach> reaches;

    /// Whether it is read once for a column of results. No result overwrites a constant, so any work-item may read it.
    bool serves_all_rows() const;
  };

  void find_runs(const ir::Node& node);
  std::string print_load(const Operand& operand, std::vector<std::string>& parameters) const;

  element::Type head_ = element::f32;
  element::Type type_ = element::f32;
  Quads quads_ = Quads::any;
  PrintedChain chain_;
  std::vector<Operand> operands_;
  /// The axes before the last fall into runs, along each of which every operand has one reach. These are their ends.
  std::vector<int64_t> run_ends_;
};

}  // namespace tannin::gpu
