#include "plugins/cpu/weights.hpp"

#include <array>
#include <cstring>

#include "plugins/cpu/team.hpp"
#include "runtime/host_memory.hpp"
#include "system/memory.hpp"

namespace tannin::cpu {
namespace {

// What is read from a file at a time: it stays in L2 until it is packed.
constexpr int64_t piece_bytes = 128 << 10;
// A whole cache line of f16 columns, so that no two threads write to one line.
constexpr int64_t piece_grain = 32;

void run_alone(const Stage& stage, int threads, const std::shared_ptr<runtime::Ledger>& ledger) {
  const Stage* const stages[] = {&stage};
  Team(threads, ledger).run(stages);
}

int64_t space_of(const PackedWeights& weights) { return round_up(weights.packing.bytes(), 64); }

// An f16 holds any of these exactly.
bool is_byte(element::Type type) { return type == element::i8 || type == element::u8; }

// From the second half of the memory to all of it.
void widen_bytes(element::Type type, std::byte* memory, size_t count) {
  static const auto halves = [] {
    std::array<float16, 384> table;
    for (size_t i = 0; i < table.size(); ++i) table[i] = static_cast<float>(i) - 128;
    return table;
  }();
  const std::byte sign{static_cast<uint8_t>(type == element::i8 ? 128 : 0)};
  const int offset = type == element::i8 ? 0 : 128;
  for (size_t i = 0; i < count; ++i) {
    const int value = std::to_integer<int>(memory[count + i] ^ sign) + offset;
    std::memcpy(memory + i * sizeof(float16), &halves[value], sizeof(float16));
  }
}

void pack_rows(const PackedWeights& weights, Range rows, float* staging) {
  const Packing& packing = weights.packing;
  const int64_t first = rows.first * packing.row_length();
  const size_t count = rows.size() * packing.row_length();
  auto* bytes = reinterpret_cast<std::byte*>(staging);
  if (packing.is_half() && is_byte(weights.source->stored_type())) {
    weights.source->read_stored(first, {bytes + count, count});
    widen_bytes(weights.source->stored_type(), bytes, count);
  } else if (packing.is_half()) {
    weights.source->read_stored(first * packing.element_bytes(), {bytes, count * packing.element_bytes()});
  } else {
    weights.source->read(first, {staging, count});
  }
  packing.pack(rows, bytes, packing.row_length(), const_cast<std::byte*>(weights.data));
}

}  // namespace

const PackedWeights& WeightStore::add(const std::shared_ptr<const ir::Constant>& source, const WeightShape& shape,
                                      bool may_stay_half, bool may_pair) {
  const bool is_half = may_stay_half && (source->stored_type() == element::f16 || is_byte(source->stored_type()));
  for (auto [same, end] = by_source_.equal_range(source.get()); same != end; ++same) {
    if (same->second->packing.shape() == shape && same->second->packing.is_half() == is_half) return *same->second;
  }
  PackedWeights& weights = weights_.emplace_back(PackedWeights{Packing(shape, is_half), source});
  // Whole numbers are summed exactly, and pairs would round them.
  weights.may_pair = allows_pairs_ && may_pair && shape.groups == 1 && source->stored_type().is_real() &&
                     Pairing::pays(weights.packing.depth(), shape.outputs);
  return *by_source_.emplace(source.get(), &weights)->second;
}

size_t WeightStore::bytes() const {
  size_t sum = 0;
  for (const PackedWeights& weights : weights_) sum += space_of(weights);
  return sum;
}

void WeightStore::fill(int threads, const std::shared_ptr<runtime::Ledger>& ledger) {
  if (bytes() == 0) return;
  block_ = allocate_host_buffer(bytes(), ledger, runtime::Purpose::weights);

  std::vector<std::pair<const PackedWeights*, Range>> pieces;
  int64_t staging = 0;
  const std::byte* place = block_->host();
  for (PackedWeights& weights : weights_) {
    weights.data = std::exchange(place, place + space_of(weights));
    const Packing& packing = weights.packing;
    if (packing.bytes() == 0) continue;
    const int64_t fitting = ceil_div(piece_bytes, packing.row_length() * packing.element_bytes());
    const int64_t step = std::min(packing.rows(), round_up(fitting, piece_grain));
    for (int64_t row = 0; row < packing.rows(); row += step) {
      pieces.emplace_back(&weights, Range{row, std::min(row + step, packing.rows())});
    }
    staging = std::max(staging, ceil_div(step * packing.row_length() * packing.element_bytes(), sizeof(float)));
  }
  run_alone({std::ssize(pieces), staging,
             [&](int64_t piece, float* scratch) { pack_rows(*pieces[piece].first, pieces[piece].second, scratch); }},
            threads, ledger);
  survey(threads, ledger);
  for (PackedWeights& weights : weights_) weights.source = nullptr;
  system::prefer_huge_pages({block_->host(), block_->size()});
}

void WeightStore::survey(int threads, const std::shared_ptr<runtime::Ledger>& ledger) {
  if (std::ranges::none_of(weights_, &PackedWeights::may_pair)) return;
  run_alone({std::ssize(weights_), 0,
             [&](int64_t index, float*) {
               PackedWeights& weights = weights_[index];
               if (weights.may_pair) weights.pairing = Pairing::of(weights.packing, weights.data);
             }},
            threads, ledger);
}

Weights::Weights(const PackedWeights* constant, const WeightShape& shape, const View* computed, Job& job)
    : constant_(constant), job_(job) {
  if (constant != nullptr) return;
  own_ = std::make_shared<Packing>(shape, false);
  if (own_->bytes() == 0) return;
  offset_ = job.reserve_shared(own_->bytes() / own_->element_bytes());
  const View& view = *computed;
  const int64_t stride = view.is_dense() ? own_->row_length() : view.row_stride;
  job.add_loop(vectors_in(own_->rows()), own_->row_length() * 4.0, 0,
               [&job, &view, stride, packing = own_, offset = offset_](Range vectors, float*) {
                 const Range rows{vectors.first * simd::lanes, std::min(vectors.last * simd::lanes, packing->rows())};
                 packing->pack(rows, reinterpret_cast<std::byte*>(data_of(view) + rows.first * stride), stride,
                               reinterpret_cast<std::byte*>(job.shared(offset)));
               });
}

std::unique_ptr<runtime::Buffer> upload_in_parallel(const ir::Constant& constant, int threads,
                                                    const std::shared_ptr<runtime::Ledger>& ledger) {
  // What one page table maps, so that no two threads fault in the same.
  constexpr int64_t stretch = 2 << 20;
  const auto bytes = static_cast<int64_t>(constant.stored_bytes());
  if (constant.type() != constant.stored_type() || bytes <= stretch) return upload_host_buffer(constant, ledger);
  auto buffer = allocate_host_buffer(bytes, ledger, runtime::Purpose::weights);
  run_alone({ceil_div(bytes, stretch), 0,
             [&](int64_t page, float*) {
               const int64_t first = page * stretch;
               constant.read_stored(first, {buffer->host() + first, buffer->host() + std::min(bytes, first + stretch)});
             }},
            threads, ledger);
  return buffer;
}

}  // namespace tannin::cpu
