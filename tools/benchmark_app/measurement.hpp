#pragma once

#include <chrono>

#include "tannin/infer_request.hpp"
#include "tools/benchmark_app/inputs.hpp"

namespace tannin::tools::benchmark {

using Clock = std::chrono::steady_clock;

inline double milliseconds(Clock::duration time) { return std::chrono::duration<double, std::milli>(time).count(); }

struct Measurement {
  /// In milliseconds, for each input set.
  std::vector<std::vector<float>> latencies;
  /// For a trace, the first inferences.
  struct Span {
    size_t request;
    double start_ms, length_ms;
  };
  std::vector<Span> spans;
  size_t iterations = 0;
  size_t frames = 0;
  double duration_ms = 0;
  bool was_interrupted = false;

  std::vector<float> all_latencies() const;
  double frames_per_second() const { return 1000 * static_cast<double>(frames) / duration_ms; }
};

struct Latency {
  double percentile, average, min, max;
};

/// There must be at least one.
Latency summarize(std::vector<float> latencies, int percentile);

inline const char* status_of(const ProfilingInfo& step) {
  return step.status == ProfilingInfo::EXECUTED ? "EXECUTED" : "OPTIMIZED_OUT";
}

/// Binds the tensors without a copy.
void bind(InferRequest& request, const InputSet& inputs);
/// Copies the inputs into the request's own tensors, which lie where its device reads them fastest.
void fill(InferRequest& request, const InputSet& inputs);

/// The requests hold the first set. Keeps them busy, with the input sets in turn, until both the time and the count are
/// reached or Ctrl-C is hit.
Measurement measure(std::vector<InferRequest>& requests, const std::vector<InputSet>& sets, const Options& options);

/// Runs the request alone a few times, and gives each step its median time.
std::vector<ProfilingInfo> profile_steps(InferRequest& request, const InputSet& inputs);

}  // namespace tannin::tools::benchmark
