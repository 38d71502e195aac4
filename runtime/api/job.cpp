#include "runtime/api/job.hpp"

#include <algorithm>
#include <condition_variable>
#include <utility>

#include "tannin/exception.hpp"

namespace tannin::runtime {
namespace {

template <typename Action>
std::exception_ptr error_of(const Action& action) {
  try {
    action();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

struct Job::State {
  Work work;
  std::atomic<bool> cancelled = false;

  std::mutex mutex;
  std::condition_variable changed;
  /// Shared, so that a callback may replace itself.
  std::shared_ptr<const Callback> callback;
  /// Of the last `start`.
  std::exception_ptr error;
  bool running = false;
  /// Started, but not yet taken up by the thread.
  bool queued = false;
  bool calling_back = false;
  bool closing = false;

  void begin() {
    running = true;
    cancelled = false;
    error = nullptr;
  }
};

Job::Job(Work work) : state_(std::make_shared<State>()) { state_->work = std::move(work); }

Job::~Job() {
  if (!thread_.joinable()) return;
  const bool is_own_thread = thread_.get_id() == std::this_thread::get_id();
  {
    const std::scoped_lock lock(state_->mutex);
    state_->closing = true;
    if (is_own_thread) state_->queued = false;
  }
  state_->changed.notify_all();
  is_own_thread ? thread_.detach() : thread_.join();
}

std::unique_lock<std::mutex> Job::hold() const {
  std::unique_lock lock(state_->mutex);
  if (state_->running) throw Busy("The request is running. Call wait first, or use another request.");
  return lock;
}

void Job::set_callback(Callback callback) {
  // The old callback is destroyed after the lock is released: it may own anything.
  auto other = callback ? std::make_shared<const Callback>(std::move(callback)) : nullptr;
  const auto lock = hold();
  state_->callback.swap(other);
}

void Job::run() {
  auto lock = hold();
  state_->begin();
  lock.unlock();
  const std::exception_ptr error = error_of([&] { state_->work(state_->cancelled); });
  lock.lock();
  state_->running = false;
  state_->changed.notify_all();
  if (error) std::rethrow_exception(error);
}

void Job::start() {
  const auto lock = hold();
  if (state_->closing) return;
  if (!thread_.joinable()) thread_ = std::thread(serve, state_);
  state_->begin();
  state_->queued = true;
  state_->changed.notify_all();
}

void Job::serve(const std::shared_ptr<State>& state) {
  std::unique_lock lock(state->mutex);
  while (true) {
    state->changed.wait(lock, [&] { return state->queued || state->closing; });
    if (!std::exchange(state->queued, false)) return;
    lock.unlock();
    std::exception_ptr error = error_of([&] { state->work(state->cancelled); });
    lock.lock();
    state->running = false;
    state->error = error;
    if (auto callback = state->callback) {
      state->calling_back = true;
      lock.unlock();
      error = error_of([&] { (*callback)(error); });
      callback = nullptr;
      lock.lock();
      state->calling_back = false;
      if (error) state->error = error;
    }
    state->changed.notify_all();
  }
}

bool Job::wait(std::optional<std::chrono::milliseconds> timeout) {
  std::unique_lock lock(state_->mutex);
  if (thread_.get_id() == std::this_thread::get_id()) {
    if (state_->queued) throw Busy("A callback cannot wait for the request that it has started again.");
    return true;
  }
  const auto is_done = [&] { return !state_->running && !state_->calling_back; };
  // A longer time would overflow the clock.
  constexpr std::chrono::milliseconds century = std::chrono::years(100);
  if (!state_->changed.wait_for(lock, std::clamp(timeout.value_or(century), {}, century), is_done)) return false;
  if (state_->error) std::rethrow_exception(state_->error);
  return true;
}

void Job::cancel() {
  const std::scoped_lock lock(state_->mutex);
  if (state_->running) state_->cancelled = true;
}

}  // namespace tannin::runtime
