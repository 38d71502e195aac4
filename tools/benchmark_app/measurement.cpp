#include "tools/benchmark_app/measurement.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <numeric>
#include <thread>
#include <utility>

namespace tannin::tools::benchmark {
namespace {

using namespace std::chrono_literals;

/// More would only slow a trace's viewer.
constexpr size_t most_spans = 10000;

std::atomic<bool> interrupted = false;

/// The first Ctrl-C ends the measurement; a second one ends the program.
void note_interrupt(int signal) {
  interrupted = true;
  std::signal(signal, SIG_DFL);
}

/// A bar on standard error, if that is a terminal.
class Progress {
 public:
  ~Progress() {
    if (is_shown_) std::fputs("\r\033[K", stderr);
  }

  void show(double share, Clock::time_point now) {
    if (!is_shown_ || now < next_) return;
    next_ = now + 200ms;
    fmt::print(stderr, "\r[{:40}] {:3.0f}%", std::string(static_cast<size_t>(40 * share), '#'), 100 * share);
  }

 private:
  bool is_shown_ = isatty(STDERR_FILENO) != 0;
  Clock::time_point next_;
};

/// Hands work to whichever request is idle, and notes each latency.
class Pool {
 public:
  Pool(std::vector<InferRequest>& requests, const std::vector<InputSet>& sets, const Options& options,
       Measurement& result)
      : requests_(requests), sets_(sets), options_(options), result_(result), runs_(requests.size()) {
    for (size_t i = 0; i < requests.size(); ++i) {
      idle_.push_back(i);
      requests[i].set_callback([this, i](const std::exception_ptr& error) { finish(i, error); });
    }
  }
  ~Pool() { wait_for_idle(requests_.size()); }

  /// Throws if an inference has failed.
  void wait(size_t idle_count) {
    if (const std::exception_ptr error = wait_for_idle(idle_count)) std::rethrow_exception(error);
  }

  /// One request must be idle.
  void start(size_t set) {
    std::unique_lock lock(mutex_);
    const size_t i = idle_.front();
    runs_[i].began = Clock::now();
    const bool is_new = std::exchange(runs_[i].set, set) != set;
    if (is_new || options_.times_inputs) (options_.times_inputs ? fill : bind)(requests_[i], sets_[set]);
    options_.is_async ? requests_[i].start_async() : requests_[i].infer();
    idle_.pop_front();
    lock.unlock();
    if (!options_.is_async) finish(i, nullptr);
  }

 private:
  struct Run {
    size_t set = 0;
    Clock::time_point began;
  };

  std::exception_ptr wait_for_idle(size_t count) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return idle_.size() >= count; });
    return error_;
  }

  void finish(size_t i, const std::exception_ptr& error) {
    const Clock::time_point now = Clock::now();
    const std::scoped_lock lock(mutex_);
    const double latency = milliseconds(now - runs_[i].began);
    result_.latencies[runs_[i].set].push_back(static_cast<float>(latency));
    if (!options_.trace.empty() && result_.spans.size() < most_spans) {
      result_.spans.push_back({i, milliseconds(runs_[i].began - made_), latency});
    }
    if (error) error_ = error;
    idle_.push_back(i);
    changed_.notify_one();
  }

  std::vector<InferRequest>& requests_;
  const std::vector<InputSet>& sets_;
  const Options& options_;
  Measurement& result_;
  Clock::time_point made_ = Clock::now();
  std::vector<Run> runs_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<size_t> idle_;
  std::exception_ptr error_;
};

}  // namespace

std::vector<float> Measurement::all_latencies() const {
  std::vector<float> all;
  for (const auto& of_set : latencies) all.append_range(of_set);
  return all;
}

Latency summarize(std::vector<float> latencies, int percentile) {
  std::ranges::sort(latencies);
  const size_t count = latencies.size();
  return {.percentile = latencies[std::min(count * percentile / 100, count - 1)],
          .average = std::accumulate(latencies.begin(), latencies.end(), 0.0) / static_cast<double>(count),
          .min = latencies.front(),
          .max = latencies.back()};
}

void bind(InferRequest& request, const InputSet& inputs) {
  for (size_t i = 0; i < inputs.tensors.size(); ++i) request.set_input_tensor(i, inputs.tensors[i]);
}

void fill(InferRequest& request, const InputSet& inputs) {
  for (size_t i = 0; i < inputs.tensors.size(); ++i) inputs.tensors[i].copy_to(request.get_input_tensor(i));
}

Measurement measure(std::vector<InferRequest>& requests, const std::vector<InputSet>& sets, const Options& options) {
  Measurement result;
  result.latencies.resize(sets.size());
  Pool pool(requests, sets, options, result);
  Progress progress;
  std::signal(SIGINT, note_interrupt);
  const Clock::time_point began = Clock::now();
  do {
    pool.wait(1);
    const Clock::time_point now = Clock::now();
    const double seconds = milliseconds(now - began) / 1000;
    const auto count = static_cast<double>(result.iterations);
    const double share = std::min(options.seconds > 0 ? seconds / options.seconds : 1,
                                  options.iterations > 0 ? count / options.iterations : 1);
    if (share >= 1 && result.iterations > 0) break;
    progress.show(std::min(share, 1.0), now);
    if (options.max_rate > 0 && count > seconds * options.max_rate) {
      std::this_thread::sleep_for(std::chrono::duration<double>(std::min(count / options.max_rate - seconds, 0.1)));
      continue;
    }
    const size_t set = result.iterations++ % sets.size();
    result.frames += sets[set].frames;
    pool.start(set);
  } while (!interrupted);
  pool.wait(requests.size());
  result.duration_ms = milliseconds(Clock::now() - began);
  result.was_interrupted = interrupted;
  std::signal(SIGINT, SIG_DFL);
  return result;
}

std::vector<ProfilingInfo> profile_steps(InferRequest& request, const InputSet& inputs) {
  constexpr size_t max_runs = 31;
  bind(request, inputs);
  std::vector<std::vector<ProfilingInfo>> runs;
  for (const auto end = Clock::now() + 1s; runs.empty() || (runs.size() < max_runs && Clock::now() < end);) {
    request.infer();
    runs.push_back(request.get_profiling_info());
  }
  std::vector<ProfilingInfo> steps;
  for (size_t step = 0; step < runs.front().size(); ++step) {
    const auto middle = runs.begin() + std::ssize(runs) / 2;
    std::ranges::nth_element(runs, middle, {}, [&](const auto& run) { return run.at(step).exact_time; });
    steps.push_back((*middle)[step]);
  }
  return steps;
}

}  // namespace tannin::tools::benchmark
