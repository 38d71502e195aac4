// Every movement op, as strided copies.

#include "plugins/cpu/family.hpp"

namespace tannin::cpu {
namespace {

using simd::Axis;

// A region as pieces: a block of two of its axes, for each index of the others.
class Copy {
 public:
  Copy(const ir::Region& region, const Operands& operands)
      : source_(*operands.inputs[region.source.tensor]),
        destination_(*operands.outputs[region.destination.tensor]),
        element_bytes_(static_cast<int64_t>(source_.type.size())),
        from_(region.source.offset),
        to_(region.destination.offset) {
    for (size_t i = 0; i < region.sizes.size(); ++i) {
      others_.push_back({region.sizes[i], region.source.strides[i], region.destination.strides[i]});
    }
    choose_block();
    constexpr int64_t piece_elements = 4096;
    constexpr int64_t square_side = 64;
    // Rows that interleave in the source go to one thread, or every core would hold each of their cache lines.
    const bool interleaves = transposes_ || (outer_.from != 0 && std::abs(outer_.from) < std::abs(inner_.from));
    const int64_t most_inner = interleaves ? piece_elements / std::min(outer_.size, square_side) : piece_elements;
    inner_parts_ = ceil_div(inner_.size, most_inner);
    outer_parts_ = ceil_div(outer_.size, piece_elements / std::min(inner_.size, most_inner));
  }

  int64_t pieces() const {
    int64_t count = outer_parts_ * inner_parts_;
    for (const Axis& axis : others_) count *= axis.size;
    return count;
  }

  double cycles() const {
    const bool is_vector = transposes_ || (inner_.to == 1 && inner_.from <= 1);
    const int64_t rows = pieces() / outer_parts_ / inner_parts_ * outer_.size;
    return rows * (4 + (is_vector ? inner_.size * element_bytes_ / 16.0 : inner_.size));
  }

  void run(Range pieces) const {
    // Small blocks are many, so they are stepped through without a division each.
    const Axis next = inner_parts_ * outer_parts_ == 1 && !others_.empty() ? others_.back() : Axis{};
    for (int64_t piece = pieces.first, count = 0; piece < pieces.last; piece += count) {
      count = std::min(pieces.last - piece, next.size - piece % next.size);
      run(piece, count, next);
    }
  }

 private:
  void run(int64_t piece, int64_t count, const Axis& next) const {
    const int64_t grain = transposes_ ? simd::lanes : 1;
    const Range inner = part_of(inner_.size, inner_parts_, piece % inner_parts_, simd::lanes);
    const Range outer = part_of(outer_.size, outer_parts_, piece / inner_parts_ / between_ % outer_parts_, grain);
    int64_t from = from_ + outer.first * outer_.from + inner.first * inner_.from;
    int64_t to = to_ + outer.first * outer_.to + inner.first * inner_.to;
    piece = piece / (inner_parts_ * between_ * outer_parts_) * between_ + piece / inner_parts_ % between_;
    for (size_t i = others_.size(); i-- > 0; piece /= others_[i].size) {
      from += piece % others_[i].size * others_[i].from;
      to += piece % others_[i].size * others_[i].to;
    }
    for (; count > 0; --count, from += next.from, to += next.to) {
      const std::byte* source = data_of<std::byte>(source_) + from * element_bytes_;
      std::byte* destination = data_of<std::byte>(destination_) + to * element_bytes_;
      if (transposes_) {
        simd::transpose(element_bytes_, source, inner_.from, inner.size(), outer.size(), destination, outer_.to);
      } else {
        simd::copy(element_bytes_, source, destination, {outer.size(), outer_.from, outer_.to},
                   {inner.size(), inner_.from, inner_.to});
      }
    }
  }

  Axis take(std::vector<Axis>::iterator axis) {
    const Axis taken = *axis;
    others_.erase(axis);
    return taken;
  }

  void choose_block() {
    constexpr int64_t short_axis = 8;
    inner_ = take(others_.end() - 1);
    if (others_.empty()) return;
    const auto along_source = std::ranges::find(others_, 1, &Axis::from);
    // A transpose costs the same however little of its square is filled.
    transposes_ = inner_.to == 1 && std::abs(inner_.from) > 1 && along_source != others_.end() && element_bytes_ <= 4 &&
                  std::min(inner_.size, simd::lanes) * std::min(along_source->size, simd::lanes) >= 2 * simd::lanes;
    const auto longest = std::ranges::max_element(others_, {}, &Axis::size);
    const auto chosen = transposes_ ? along_source : others_.back().size < short_axis ? longest : others_.end() - 1;
    for (auto axis = others_.end() - 1; axis != chosen && axis->size < short_axis; --axis) between_ *= axis->size;
    outer_ = take(chosen);
    const bool is_run = inner_.to == 1 && (inner_.from == 0 || inner_.from == 1);
    if (!transposes_ && inner_.size < (is_run ? 3 : short_axis) && outer_.size > inner_.size) std::swap(inner_, outer_);
  }

  const View& source_;
  const View& destination_;
  int64_t element_bytes_;
  int64_t from_;
  int64_t to_;
  std::vector<Axis> others_;
  Axis outer_;
  Axis inner_;
  bool transposes_ = false;
  /// The pieces that take turns within one part of the outer axis, since their destinations interleave.
  int64_t between_ = 1;
  int64_t outer_parts_;
  int64_t inner_parts_;
};

class CopyJob final : public Job {
 public:
  CopyJob(const Machine& machine, const Operands& operands) : Job(machine, "copy") {
    double cycles = 0;
    int64_t most_pieces = 0;
    for (const ir::Region& region : operands.regions) {
      const Copy& copy = copies_.emplace_back(region, operands);
      cycles += copy.cycles();
      most_pieces = std::max(most_pieces, copy.pieces());
    }
    if (copies_.empty()) return;
    // A chunk takes its share of every region, since those of a concat interleave. Small ones go round the chunks.
    const int64_t chunks = machine.chunks_for(cycles, std::max(most_pieces, std::ssize(copies_)));
    add_stage(chunks, 0, [=, this](int64_t chunk, float*) {
      for (size_t i = 0; i < copies_.size(); ++i) {
        const int64_t count = copies_[i].pieces();
        copies_[i].run(part_of(count, chunks, count < chunks ? (chunk + i) % chunks : chunk));
      }
    });
  }

 private:
  std::vector<Copy> copies_;
};

}  // namespace

const Family copy_family{
    .supports =
        [](const ir::Call& call) { return call.node().op->regions != nullptr && call.input(0).type.bitwidth() >= 8; },
    .create = [](const ir::Call&, WeightStore&) { return Recipe{prepare<CopyJob>}; }};

}  // namespace tannin::cpu
