#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "plugins/cpu/pairing.hpp"
#include "plugins/cpu/weight_source.hpp"

namespace tannin::cpu {

/// What a kernel can do with its weights.
struct WeightUse {
  /// It multiplies bf16 or bytes as they are.
  bool in_words = false;
  /// Weights that are stored as f16 or as bytes may be held as f16.
  bool may_stay_half = false;
  /// Compressed weights may be held as their codes.
  bool may_stay_codes = false;
  bool may_pair = false;

  bool operator==(const WeightUse&) const = default;
};

struct PackedWeights {
  struct Codes {
    element::Type type;
    int64_t group;
    /// Null for 1 and 0.
    const PackedWeights* scales = nullptr;
    const PackedWeights* zeros = nullptr;
  };

  Packing packing;
  /// Until they are packed.
  std::optional<WeightSource> source;
  const std::byte* data = nullptr;
  std::optional<Codes> codes;
  /// Of each column, for weights that multiply bytes.
  std::vector<float> sums;
  bool may_pair = false;
  std::optional<Pairing> pairing;
};

/// The packed weights of a model, in one block and in the order of their use.
class WeightStore {
 public:
  explicit WeightStore(const Machine& machine) : allows_pairs_(machine.allows_winograd) {}

  /// The result has no data until `fill`.
  const PackedWeights& add(const std::shared_ptr<const ir::Constant>& source, const WeightShape& shape,
                           const WeightUse& use);
  /// What `fill` allocates.
  size_t bytes() const;
  /// Streams every weight from its file into its place, and lets go of the sources.
  void fill(int threads, const std::shared_ptr<runtime::Ledger>& ledger);

 private:
  struct Entry {
    WeightShape shape;
    WeightUse use;
    const PackedWeights* weights;
  };

  PackedWeights& place(WeightSource source);
  PackedWeights* place_codes(const ir::Constant& constant, const WeightShape& shape);
  void survey(int threads, const std::shared_ptr<runtime::Ledger>& ledger);

  bool allows_pairs_;
  std::deque<PackedWeights> weights_;
  std::multimap<const ir::Constant*, Entry> by_source_;
  std::unique_ptr<runtime::Buffer> block_;
};

/// A job's weights, packed: when the model was compiled if they are a constant, else by a stage that this adds to the
/// job.
class Weights {
 public:
  Weights(const PackedWeights* constant, const WeightShape& shape, const View* computed, Job& job);

  const Packing& packing() const { return constant_ != nullptr ? constant_->packing : *own_; }
  const Panels& panels() const { return packing().panels(); }
  /// Unlike `pairing`, it is known before the weights have been read.
  bool may_pair() const { return constant_ != nullptr && constant_->may_pair; }
  /// Null if products with these weights are not to be paired.
  const Pairing* pairing() const { return constant_ != nullptr && constant_->pairing ? &*constant_->pairing : nullptr; }
  bool has_codes() const { return constant_ != nullptr && constant_->codes; }

  /// These three are only valid while running.
  simd::Codes codes(int64_t panel) const;
  const float* sums(int64_t group, int64_t panel) const {
    return &constant_->sums[group * panels().total_width() + panels().columns(panel).first];
  }
  const std::byte* at(int64_t group, int64_t panel, int64_t tap = 0) const {
    const auto* data = constant_ != nullptr ? constant_->data : reinterpret_cast<std::byte*>(job_.shared(offset_));
    return data + packing().offset(group, panel, tap);
  }

 private:
  const PackedWeights* constant_;
  const Job& job_;
  std::shared_ptr<const Packing> own_;
  int64_t offset_ = 0;
};

/// A copy of the constant as `constant.type()`.
std::unique_ptr<runtime::Buffer> upload_in_parallel(const ir::Constant& constant, int threads,
                                                    const std::shared_ptr<runtime::Ledger>& ledger);

}  // namespace tannin::cpu
