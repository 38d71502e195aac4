#include "runtime/execution/aliasing.hpp"

#include <algorithm>
#include <numeric>

namespace tannin::runtime {
namespace {

// Shorter rows do not fill a vector, so they would slow every kernel that reads them by more than one copy costs.
constexpr int64_t shortest_strided_row = 4;
// A slice does not keep a block alive that is more than this many times its own size.
constexpr size_t most_waste = 8;

class Finder {
 public:
  Finder(const Segment& segment, const Shapes& shapes, int64_t row_alignment)
      : segment_(segment),
        shapes_(shapes),
        row_alignment_(row_alignment),
        has_one_row_length_(segment.slots.size(), true) {
    aliases_.places.resize(segment.slots.size());
    aliases_.lifetimes.resize(segment.slots.size());
    aliases_.needless.resize(segment.steps.size());
    for (int index = 0; index < std::ssize(segment.slots); ++index) {
      const Slot& slot = segment.slots[index];
      aliases_.places[index].block = index;
      if (!shapes.facts[index]) continue;
      if (slot.is_on_device) aliases_.lifetimes[index] = {bytes_of(fact(index)), slot.first, slot.last};
      if (row_length_of(fact(index)) != row_length_of(fact(slot.owner))) has_one_row_length_[slot.owner] = false;
    }
  }

  // The place of a whole is final before its parts are put inside it: outer concats come first, and then earlier
  // slices.
  void share() {
    for (size_t position = segment_.steps.size(); position-- > 0;) place_parts(position, true);
    for (size_t position = 0; position < segment_.steps.size(); ++position) {
      place_parts(position, false);
      overwrite(position);
    }
  }

  Aliases take() {
    for (int slot = 0; slot < std::ssize(segment_.slots); ++slot) aliases_.places[slot] = place_of(slot);
    return std::move(aliases_);
  }

 private:
  const ir::Fact& fact(int slot) const { return *shapes_.facts[slot]; }
  int owner_of(int slot) const { return segment_.slots[slot].owner; }
  const Aliases::Place& place_of(int slot) const { return aliases_.places[owner_of(slot)]; }

  bool is_free_to_move(int owner) const {
    const Slot& slot = segment_.slots[owner];
    return slot.home == Home::arena && slot.is_written_here && aliases_.places[owner].block == owner;
  }

  void move(int owner, const Aliases::Place& place) {
    aliases_.places[owner] = place;
    Lifetime& block = aliases_.lifetimes[place.block];
    block.first = std::min(block.first, aliases_.lifetimes[owner].first);
    block.last = std::max(block.last, aliases_.lifetimes[owner].last);
  }

  // The parts are a movement op's inputs, as in a concat, or its outputs, as in a slice.
  void place_parts(size_t position, bool parts_are_inputs) {
    if (!shapes_.regions[position]) return;
    const Step& step = segment_.steps[position];
    const ir::Regions& regions = *shapes_.regions[position];
    std::vector<size_t>& needless = aliases_.needless[position];
    if (!needless.empty()) return;
    for (size_t index = 0; index < regions.size(); ++index) {
      const auto& [sizes, source, destination] = regions[index];
      if (!step.reads[source.tensor]) continue;
      const int input = step.inputs[source.tensor];
      const int output = step.outputs[destination.tensor];
      if (parts_are_inputs ? place_part(sizes, input, source, output, destination)
                           : is_worth_keeping(input, output) && place_part(sizes, output, destination, input, source)) {
        needless.push_back(index);
      }
    }
  }

  bool is_worth_keeping(int whole, int part) const {
    const int block = place_of(whole).block;
    const Lifetime& big = aliases_.lifetimes[block];
    const Lifetime& small = aliases_.lifetimes[part];
    return segment_.slots[block].home != Home::arena || small.last <= big.last + 1 ||
           big.bytes / most_waste <= small.bytes;
  }

  // Succeeds if the region covers all of `part`, and its rows lie in `whole` in order and evenly spaced.
  bool place_part(const ir::Ints& sizes, int part, const ir::Walk& in_part, int whole, const ir::Walk& in_whole) {
    const int owner = owner_of(part);
    const element::Type type = fact(part).type;
    const int64_t count = ir::product(sizes);
    if (!is_free_to_move(owner) || type.bitwidth() < 8 || count == 0 || count != count_of(fact(part))) return false;
    const Aliases::Place& outer = place_of(whole);
    const ir::Region rows = ir::collapsed({sizes, placed_walk(in_whole, fact(whole), outer), in_part});
    if (rows.sizes.size() > 2 || rows.source.strides.back() != 1 || rows.destination.offset != 0 ||
        rows.destination.strides != ir::dense_strides(rows.sizes)) {
      return false;
    }
    const int64_t row_length = rows.sizes.back();
    const int64_t row_stride = rows.sizes.size() == 2 ? rows.source.strides.front() : 0;
    if (rows.sizes.size() == 2 &&
        !(segment_.slots[owner].takes_row_strides && has_one_row_length_[owner] && row_stride > row_length &&
          row_length == row_length_of(fact(part)) && row_length >= shortest_strided_row)) {
      return false;
    }
    const size_t offset = outer.offset + rows.source.offset * type.size();
    // Any view's rows divide the count. A body's parameter lies in another plan, which promises only so much for it.
    const int64_t alignment = std::gcd(row_stride != 0 ? row_length : count, row_alignment_);
    const int64_t whole_count = segment_.slots[outer.block].home == Home::held ? count_of(fact(outer.block)) : 0;
    if (offset % (alignment * type.size()) != 0 || std::gcd(row_stride, whole_count) % alignment != 0) return false;
    move(owner, {outer.block, offset, row_stride});
    return true;
  }

  void overwrite(size_t position) {
    const Step& step = segment_.steps[position];
    if (step.kernel == nullptr || shapes_.regions[position] || !is_free_to_move(step.outputs[0])) return;
    const ir::Fact& output = fact(step.outputs[0]);
    const auto readers_of = [&](int block) {
      int count = 0;
      for (size_t i = 0; i < step.inputs.size(); ++i) count += step.reads[i] && place_of(step.inputs[i]).block == block;
      return count;
    };
    for (int i = 0; i < std::ssize(step.inputs); ++i) {
      if (!step.reads[i]) continue;
      const ir::Fact& input = fact(step.inputs[i]);
      const int block = place_of(step.inputs[i]).block;
      const Lifetime& lifetime = aliases_.lifetimes[block];
      if (segment_.slots[block].home == Home::arena && lifetime.last == position && input.type == output.type &&
          input.shape == output.shape && lifetime.bytes == aliases_.lifetimes[step.outputs[0]].bytes &&
          step.kernel->may_overwrite(i) && readers_of(block) == 1) {
        return move(step.outputs[0], {block});
      }
    }
  }

  const Segment& segment_;
  const Shapes& shapes_;
  int64_t row_alignment_;
  /// By owner: whether all its views keep its last axis.
  std::vector<bool> has_one_row_length_;
  Aliases aliases_;
};

}  // namespace

Aliases find_aliases(const Segment& segment, const Shapes& shapes, const Backend& backend) {
  Finder finder(segment, shapes, backend.row_alignment());
  if (backend.optimizes()) finder.share();
  return finder.take();
}

ir::Walk placed_walk(const ir::Walk& walk, const ir::Fact& fact, const Aliases::Place& place) {
  return place.row_stride == 0 ? walk : ir::with_row_stride(walk, row_length_of(fact), place.row_stride);
}

}  // namespace tannin::runtime
