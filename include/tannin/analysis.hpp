#pragma once

// What `tannin inspect` shows, and through comparison.hpp what `tannin compare` does.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tannin/comparison.hpp"
#include "tannin/model.hpp"

namespace tannin::analysis {

/// What a model is made of, as it was read.
struct Summary {
  struct Port {
    std::string name;
    element::Type type;
    PartialShape shape;
  };
  struct Op {
    std::string name;
    uint64_t count = 0;
    uint64_t flops = 0;
  };

  std::string name;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// Those with the most work come first.
  std::vector<Op> ops;
  /// The elements of its weights, and their bytes by the type that they are stored in.
  uint64_t parameters = 0;
  std::map<std::string, uint64_t> weight_bytes;
  /// Of one inference; a multiply-add counts as two. Layers of dynamic shape, and bodies, are left out.
  uint64_t flops = 0;
  bool has_all_flops = true;

  /// A report for people.
  std::string to_string() const;
};

/// The memory that a model would take on a device.
struct MemoryPlan {
  /// A part of a request's arena, in use from step `first` to step `last`.
  struct Block {
    /// The layer that writes it.
    std::string layer;
    /// As in f32[1,56,56,64]; empty for scratch.
    std::string tensor;
    /// A key of MEMORY_STATISTICS.
    std::string purpose;
    uint64_t offset = 0;
    uint64_t bytes = 0;
    size_t first = 0;
    size_t last = 0;
  };

  std::string device;
  /// What MEMORY_STATISTICS would be once one request has run. Each further request adds all but the weights again.
  std::map<std::string, uint64_t> bytes;
  /// False if a size is dynamic or depends on data. What follows it is counted at its bound, or else not at all.
  bool is_exact = true;
  /// The error that compiling would give now for lack of memory; empty if the model fits.
  std::string shortage;
  uint64_t arena_bytes = 0;
  /// The most that the arena's blocks take at any one step.
  uint64_t live_bytes = 0;
  /// The layer and op of each step, in the order of running.
  std::vector<std::string> steps;
  std::vector<Block> blocks;

  std::string to_string() const;
};

/// Neither loads the weights. For the figures of a dynamic model at one shape, reshape it first.
Summary inspect(const std::shared_ptr<const Model>& model);
MemoryPlan plan_memory(const std::shared_ptr<const Model>& model, const std::string& device,
                       const AnyMap& properties = {});
/// One self-contained page that draws the plan: its blocks over steps and offsets.
std::string to_html(const Summary& summary, const MemoryPlan& plan);

}  // namespace tannin::analysis
