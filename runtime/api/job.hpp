#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

namespace tannin::runtime {

/// A piece of work that runs once at a time: on the caller's thread, or on one of its own that starts on first use and
/// sleeps in between. Any thread may call it.
class Job {
 public:
  using Work = std::function<void(const std::atomic<bool>& cancelled, bool is_async)>;
  using Callback = std::function<void(std::exception_ptr)>;

  explicit Job(Work work);
  /// Lets started work and its callback finish. The callback itself may destroy the Job.
  ~Job();

  /// Keeps the work from starting. This and the next three throw Busy while it runs, but not during its callback.
  [[nodiscard]] std::unique_lock<std::mutex> hold() const;
  void set_callback(Callback callback);
  void run();
  void start();

  /// Waits until neither work nor callback runs, then throws what they threw. False if the time runs out first.
  bool wait(std::optional<std::chrono::milliseconds> timeout);
  void cancel();

 private:
  struct State;
  static void serve(const std::shared_ptr<State>& state);
  /// The child of a fork starts afresh, since it lacks the thread.
  State& state() const;

  mutable std::shared_ptr<State> state_;
};

}  // namespace tannin::runtime
