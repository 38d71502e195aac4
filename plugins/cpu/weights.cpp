#include "plugins/cpu/weights.hpp"

#include <atomic>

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

void pack_rows(const PackedWeights& weights, Range rows, float* staging) {
  const Packing& packing = weights.packing;
  packing.pack(rows, weights.source->read(packing, rows, staging), packing.row_length(),
               const_cast<std::byte*>(weights.data));
}

// They are the products with a row of ones.
void sum_columns(PackedWeights& weights) {
  const Packing& packing = weights.packing;
  const Panels& panels = packing.panels();
  const std::vector<uint32_t> ones(packing.depth(), 0x0101'0101);
  for (int64_t group = 0; group < packing.shape().groups; ++group) {
    for (int64_t panel = 0; panel < panels.count(); ++panel) {
      simd::gemm({.rows = 1,
                  .columns = panels.width(panel),
                  .depth = packing.depth(),
                  .a = reinterpret_cast<const float*>(ones.data()),
                  .b = weights.data + packing.offset(group, panel),
                  .format = simd::Format::i8,
                  .c = {&weights.sums[group * panels.total_width() + panels.columns(panel).first]}});
    }
  }
}

}  // namespace

const PackedWeights& WeightStore::add(const std::shared_ptr<const ir::Constant>& source, const WeightShape& shape,
                                      const WeightUse& use) {
  for (auto [same, end] = by_source_.equal_range(source.get()); same != end; ++same) {
    if (same->second.shape == shape && same->second.use == use) return *same->second.weights;
  }
  PackedWeights* weights = use.may_stay_codes && !use.in_words ? place_codes(*source, shape) : nullptr;
  if (use.in_words) {
    weights = &place(WeightSource::of_words(*source, shape));
    if (source->type() == element::i8) weights->sums.resize(shape.groups * weights->packing.panels().total_width());
  } else if (weights == nullptr) {
    weights = &place(WeightSource::of_floats(*source, shape, use.may_stay_half));
    // Whole numbers are summed exactly, and pairs would round them.
    weights->may_pair = allows_pairs_ && use.may_pair && shape.groups == 1 && source->stored_type().is_real() &&
                        Pairing::pays(weights->packing.depth(), shape.outputs);
  }
  by_source_.emplace(source.get(), Entry{shape, use, weights});
  return *weights;
}

PackedWeights& WeightStore::place(WeightSource source) {
  return weights_.emplace_back(PackedWeights{source.packing(), std::move(source)});
}

// Null unless they are one matrix of small integers, with scales for runs of whole words along the depth.
PackedWeights* WeightStore::place_codes(const ir::Constant& constant, const WeightShape& shape) {
  const ir::Compression* compression = constant.stored_type() == element::f32 ? constant.compression() : nullptr;
  const ir::Constant codes = (compression != nullptr ? compression->codes : constant).as_stored();
  if (shape.groups != 1 || codes.count() == 0 || !codes.type().is_integral_number() || codes.type().bitwidth() > 8)
    return nullptr;
  const int64_t group = compression != nullptr ? compression->group : shape.inputs;
  const bool has_nibbles = codes.type().bitwidth() == 4 && !shape.inputs_first && group % 8 == 0;
  const element::Type type = has_nibbles ? codes.type() : codes.type().is_signed() ? element::i8 : element::u8;
  PackedWeights::Codes held{type, group};
  if (compression != nullptr) {
    if (compression->inner != (shape.inputs_first ? shape.outputs : 1) || shape.inputs % group != 0 ||
        (group % 4 != 0 && group != shape.inputs))
      return nullptr;
    WeightShape by_group = shape;
    by_group.inputs /= group;
    held.scales = &place(WeightSource::of_floats(compression->scales, by_group, false));
    held.zeros = &place(WeightSource::of_floats(compression->zeros, by_group, false));
  }
  PackedWeights& weights = place(WeightSource::of_words(codes.widened(type), shape));
  weights.codes = held;
  return &weights;
}

size_t WeightStore::bytes() const {
  size_t sum = 0;
  for (const PackedWeights& weights : weights_) sum += space_of(weights);
  return sum;
}

void WeightStore::fill(int threads, const std::shared_ptr<runtime::Ledger>& ledger) {
  if (bytes() == 0) return;
  block_ = allocate_host_buffer(bytes(), ledger, runtime::Purpose::weights);

  struct Piece {
    PackedWeights& weights;
    Range rows;
    std::atomic<int64_t>& rows_left;
  };
  std::vector<Piece> pieces;
  std::deque<std::atomic<int64_t>> rows_left;
  int64_t staging = 0;
  const std::byte* place = block_->host();
  for (PackedWeights& weights : weights_) {
    weights.data = std::exchange(place, place + space_of(weights));
    const Packing& packing = weights.packing;
    if (packing.bytes() == 0) continue;
    const int64_t fitting = ceil_div(piece_bytes, packing.row_length() * packing.element_bytes());
    const int64_t step = std::min(packing.rows(), round_up(fitting, piece_grain));
    rows_left.emplace_back(packing.rows());
    for (int64_t row = 0; row < packing.rows(); row += step) {
      pieces.push_back({weights, {row, std::min(row + step, packing.rows())}, rows_left.back()});
    }
    staging = std::max(staging, ceil_div(2 * step * packing.row_length() * packing.element_bytes(), sizeof(float)));
  }
  // A source that is in memory goes as soon as it is packed.
  const auto pack_piece = [&](int64_t index, float* scratch) {
    const auto& [weights, rows, left] = pieces[index];
    pack_rows(weights, rows, scratch);
    if (left.fetch_sub(rows.size()) != rows.size()) return;
    weights.source->relocate(weights.packing, weights.data);
    weights.source.reset();
  };
  run_alone({std::ssize(pieces), staging, pack_piece}, threads, ledger);
  survey(threads, ledger);
  system::prefer_huge_pages({block_->host(), block_->size()});
}

void WeightStore::survey(int threads, const std::shared_ptr<runtime::Ledger>& ledger) {
  run_alone({std::ssize(weights_), 0,
             [&](int64_t index, float*) {
               PackedWeights& weights = weights_[index];
               if (!weights.sums.empty()) sum_columns(weights);
               if (weights.may_pair) weights.pairing = Pairing::of(weights.packing, weights.data);
             }},
            threads, ledger);
}

Weights::Weights(const PackedWeights* constant, const WeightShape& shape, const View* computed, Job& job)
    : constant_(constant), job_(job) {
  if (constant != nullptr) return;
  own_ = std::make_shared<Packing>(shape, simd::Format::f32);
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

simd::Codes Weights::codes(int64_t panel) const {
  const PackedWeights::Codes& codes = *constant_->codes;
  const auto panel_of = [=](const PackedWeights* part) {
    return part != nullptr ? reinterpret_cast<const float*>(part->data + part->packing.offset(0, panel)) : nullptr;
  };
  return {reinterpret_cast<const uint32_t*>(at(0, panel)),
          static_cast<int>(codes.type.bitwidth()),
          codes.type.is_signed(),
          panel_of(codes.scales),
          panel_of(codes.zeros),
          codes.group};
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
