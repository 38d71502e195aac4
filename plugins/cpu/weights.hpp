#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "plugins/cpu/pairing.hpp"

namespace tannin::cpu {

struct PackedWeights {
  Packing packing;
  std::shared_ptr<const ir::Constant> source;
  const std::byte* data = nullptr;
  bool may_pair = false;
  std::optional<Pairing> pairing;
};

/// The packed weights of a model, in one block and in the order of their use.
class WeightStore {
 public:
  explicit WeightStore(const Machine& machine) : allows_pairs_(machine.allows_winograd) {}

  /// The result has no data until `fill`. With `may_stay_half`, weights that are stored as f16 or as bytes are held as
  /// f16.
  const PackedWeights& add(const std::shared_ptr<const ir::Constant>& source, const WeightShape& shape,
                           bool may_stay_half, bool may_pair);
  /// What `fill` allocates.
  size_t bytes() const;
  /// Streams every weight from its file into its place, and lets go of the sources.
  void fill(int threads, const std::shared_ptr<runtime::Ledger>& ledger);

 private:
  void survey(int threads, const std::shared_ptr<runtime::Ledger>& ledger);

  bool allows_pairs_;
  std::deque<PackedWeights> weights_;
  std::multimap<const ir::Constant*, PackedWeights*> by_source_;
  std::unique_ptr<runtime::Buffer> block_;
};

/// A job's weights, packed: when the model was compiled if they are a constant, else by a stage that this adds to the
/// job.
class Weights {
 public:
  Weights(const PackedWeights* constant, const WeightShape& shape, const View* computed, Job& job);

  const Packing& packing() const { return constant_ != nullptr ? constant_->packing : *own_; }
  const Panels& panels() const { return packing().panels(); }
  /// Null if products with these weights are not to be paired.
  const Pairing* pairing() const { return constant_ != nullptr && constant_->pairing ? &*constant_->pairing : nullptr; }
  /// Only valid while running.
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
