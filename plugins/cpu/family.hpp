#pragma once

#include <functional>
#include <memory>

#include "plugins/cpu/job.hpp"

namespace tannin::cpu {

class WeightStore;

/// A kernel, as a family creates it for one node.
struct Recipe {
  std::function<std::unique_ptr<Job>(const Machine&, const Operands&)> prepare;
  /// The input that went into the WeightStore, if any.
  int kept_input = -1;
  bool takes_row_strides = true;
  /// The op's own inputs, before this one, may be overwritten by the output.
  int overwritable_inputs = 0;
};

/// The kernels for one kind of op. Each family is a file in kernels/.
struct Family {
  bool (*supports)(const ir::Call& call);
  Recipe (*create)(const ir::Call& call, WeightStore& weights);
  /// Null for never.
  bool (*takes_epilogue)(const ir::Call& call) = nullptr;
};

inline bool always(const ir::Call& /*call*/) { return true; }

extern const Family attention_family, chain_family, convolution_family, copy_family, elements_family, frame_family,
    gather_family, matmul_family, normalize_family, pooling_family, recurrence_family, reduce_family, resize_family,
    sampling_family, scan_family, scatter_family, top_k_family, softmax_family;

/// For a job that needs nothing but its operands.
template <typename JobType>
std::unique_ptr<Job> prepare(const Machine& machine, const Operands& operands) {
  return std::make_unique<JobType>(machine, operands);
}

/// Whether the first `count` inputs are f32, and of known rank.
inline bool takes_floats(const ir::Call& call, int count = 1) {
  for (int i = 0; i < count; ++i) {
    if (call.input(i).type != element::f32 || !call.input(i).shape) return false;
  }
  return true;
}

/// Whether input 0 has whole bytes, and input 1 is indices of a usual type.
inline bool takes_indices(const ir::Call& call) {
  return call.input(0).type.bitwidth() >= 8 &&
         (call.input(1).type == element::i32 || call.input(1).type == element::i64);
}

}  // namespace tannin::cpu
