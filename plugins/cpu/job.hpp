#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "plugins/cpu/simd/simd.hpp"
#include "runtime/kernel.hpp"

namespace tannin::cpu {

using ir::ceil_div;
using ir::round_up;
using runtime::Operands;
using runtime::View;

/// All that the choice of an algorithm and its blocking may depend on, besides the problem's sizes.
struct Machine {
  /// Those that work on one request.
  int threads;
  int64_t l1_bytes;
  int64_t l2_bytes;
  bool allows_winograd;

  /// How many chunks, at most `most`, to cut so many cycles of work into.
  int64_t chunks_for(double cycles, int64_t most) const;
  /// Whether threads should share out the columns of a result, and not its rows.
  bool splits_columns(int64_t rows, int64_t columns) const;
};

struct Range {
  int64_t first = 0;
  int64_t last = 0;

  int64_t size() const { return last - first; }
  bool contains(int64_t index) const { return index >= first && index < last; }
};

/// Its size is not positive if there is none.
inline Range overlap(Range a, Range b) { return {std::max(a.first, b.first), std::min(a.last, b.last)}; }

/// Part `index` of `count` items, which are dealt in whole `grain`s into `parts` nearly equal parts.
inline Range part_of(int64_t count, int64_t parts, int64_t index, int64_t grain = 1) {
  const int64_t grains = ceil_div(count, grain);
  return {std::min(count, grains * index / parts * grain), std::min(count, grains * (index + 1) / parts * grain)};
}

/// Lays arrays out in scratch memory, each from the start of a cache line. It counts in floats.
class ScratchLayout {
 public:
  /// Returns the array's offset.
  template <typename T = float>
  int64_t add(int64_t count) {
    const int64_t offset = size_;
    size_ += round_up(ceil_div(count * static_cast<int64_t>(sizeof(T)), sizeof(float)), 16);
    return offset;
  }
  int64_t size() const { return size_; }

 private:
  int64_t size_ = 0;
};

/// Work that any threads may share. Its chunks are independent, and give the same bits whichever thread runs them.
/// A chunk that meets bad data throws.
struct Stage {
  int64_t chunks;
  /// Floats of the running thread's own memory. It lasts for the stage, and its first float starts as zero.
  int64_t scratch;
  std::function<void(int64_t chunk, float* scratch)> run;
};

/// A task on the CPU: stages that run one after another.
class Job : public runtime::Task {
 public:
  Job(const Machine& machine, std::string algorithm) : machine(machine), algorithm_(std::move(algorithm)) {}
  Job(const Job&) = delete;

  std::span<const Stage> stages() const { return stages_; }
  void add_stage(int64_t chunks, int64_t scratch, std::function<void(int64_t, float*)> run);
  /// A stage over `count` items of about `cycles` each.
  void add_loop(int64_t count, double cycles, int64_t scratch, std::function<void(Range, float*)> run);

  /// A stage that copies a dense tensor, unless the two lie in one place.
  void add_copy(const View& source, const View& destination);

  /// Reserves memory that passes from stage to stage, and returns its offset.
  int64_t reserve_shared(int64_t floats) { return shared_layout_.add(floats); }
  float* shared(int64_t offset) const { return shared_ + offset; }

  /// Gives a dense view of floats a place in that memory.
  void place_in_shared(View& view);
  /// For what depends on where the views lie.
  void when_bound(std::function<void()> action) { when_bound_.push_back(std::move(action)); }

  size_t scratch_bytes() const override { return shared_layout_.size() * sizeof(float); }
  size_t queue_bytes() const override;
  void bind(const runtime::Buffer* scratch, size_t offset) override;
  std::string algorithm() const override { return algorithm_; }
  void qualify(const std::string& word) { algorithm_ = word + " " + algorithm_; }

  const Machine machine;
  /// For errors.
  const ir::Node* node = nullptr;

 private:
  std::string algorithm_;
  std::vector<Stage> stages_;
  ScratchLayout shared_layout_;
  float* shared_ = nullptr;
  std::vector<std::pair<View*, int64_t>> shared_views_;
  std::vector<std::function<void()>> when_bound_;
};

/// Only valid while running.
template <typename T = float>
T* data_of(const View& view) {
  return reinterpret_cast<T*>(view.buffer->host() + view.offset);
}

/// From this row on. Only valid while running.
inline simd::Rows rows_of(const View& view, int64_t row) {
  return {data_of<std::byte>(view) + row * view.row_stride * view.type.size(), view.row_stride, view.type};
}

/// How far ahead to fetch a tensor that is gone through in order: at least `least` rows, or none if it is small. Such a
/// one is in cache, and fetching past a thread's own part would take lines from its neighbour.
inline int64_t rows_ahead(const View& view, int64_t least = 1) {
  constexpr int64_t large = 1 << 19;
  return view.count() < large ? 0 : std::max(least, simd::fetch_distance / view.row_length());
}

inline int64_t vectors_in(int64_t floats) { return ceil_div(floats, simd::lanes); }

}  // namespace tannin::cpu
