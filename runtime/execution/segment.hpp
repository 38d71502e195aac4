#pragma once

// A segment is a run of steps whose shapes are all known before the first starts. Most models are one segment.

#include <memory>
#include <vector>

#include "runtime/program.hpp"

namespace tannin::runtime {

using SharedFact = std::shared_ptr<const ir::Fact>;

/// Where the elements of a tensor are kept.
enum class Home : uint8_t {
  arena,     ///< It is made and used up within the segment.
  constant,  ///< In the routine.
  table,     ///< In the plan: it is inferred.
  outside,   ///< In a host tensor: a model's input, or the output of a reference that sizes itself.
  carried,   ///< In a buffer of its own, since a later segment reads it.
  held,      ///< In a buffer that is another's: a body's parameter, a variable, or the output of an If or a Loop.
  result,    ///< In the tensor that it is delivered to.
};

/// A value as one segment sees it.
struct Slot {
  ir::Value value;
  /// Its number in the routine, the same in every segment.
  int id = 0;
  /// The slot whose memory it is: itself, unless a view gives it.
  int owner = 0;

  // The rest is only set for an owner, and covers its views too.
  Home home = Home::arena;
  /// Whether it needs device memory in this segment.
  bool is_on_device = false;
  /// Whether all that reads or writes it is a kernel that takes row strides.
  bool takes_row_strides = true;
  /// The step that writes it, or 0 if it is there from the start, and the last that needs it.
  int first = 0;
  int last = 0;
  bool is_written_here = false;
  const Buffer* constant = nullptr;
};

struct Step {
  const ir::Node* node = nullptr;
  Placement placement = Placement::device;
  bool sizes_itself = false;
  const Kernel* kernel = nullptr;
  /// Slots.
  std::vector<int> inputs;
  std::vector<int> outputs;
  /// For each input, whether the step reads its memory when it runs.
  std::vector<bool> reads;
  /// An earlier step whose facts may serve for this one, or -1.
  int twin = -1;

  bool runs_on_host() const { return placement == Placement::host || placement == Placement::control; }
  bool reads_on_host(size_t input) const {
    return placement == Placement::host || (placement == Placement::control && node->op->host_inputs.contains(input));
  }
};

struct Segment {
  struct Delivery {
    int slot;
    /// Results are numbered first, and then variables.
    size_t target;
    /// The slot's memory is that target.
    bool is_in_place;
  };

  std::vector<Slot> slots;
  std::vector<Step> steps;
  /// The slots, but for constants, that were there before. Their facts decide the plan.
  std::vector<int> entries;
  /// Slots made here whose facts a later segment needs, and those whose contents it is planned from.
  std::vector<int> exits;
  std::vector<int> fetches;
  std::vector<Delivery> deliveries;
};

}  // namespace tannin::runtime
