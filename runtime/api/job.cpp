#include "runtime/api/job.hpp"

#include <algorithm>
#include <condition_variable>
#include <thread>
#include <utility>

#include "system/process.hpp"
#include "tannin/exception.hpp"

namespace tannin::runtime {
namespace {

using Clock = std::chrono::steady_clock;

// Stands for no limit: a longer time would overflow the clock.
constexpr std::chrono::milliseconds century = std::chrono::years(100);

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
  const int generation = system::process_generation();

  std::mutex mutex;
  std::thread thread;
  /// Shared, so that a callback may replace itself.
  std::shared_ptr<const Callback> callback;
  /// Of the last `start`.
  std::exception_ptr error;
  bool running = false;
  /// Started, but not yet taken up by the thread.
  bool queued = false;
  bool calling_back = false;
  bool closing = false;

  bool is_own_thread() const { return thread.get_id() == std::this_thread::get_id(); }

  void begin() {
    running = true;
    cancelled = false;
    error = nullptr;
  }

  /// Releases the lock, so that those who wake do not find it taken.
  void announce(std::unique_lock<std::mutex>& lock) {
    lock.unlock();
    ++changes_;
    changed_.notify_all();
  }

  /// Polls before it sleeps, for about as long as sleeping and waking would take.
  template <typename Condition>
  bool await(std::unique_lock<std::mutex>& lock, std::chrono::milliseconds timeout, const Condition& holds) {
    constexpr std::chrono::microseconds polling(30);
    const Clock::time_point began = Clock::now();
    const auto may_poll = [&] { return timeout.count() > 0 && Clock::now() < began + polling; };
    while (!holds() && may_poll()) {
      const unsigned seen = changes_;
      lock.unlock();
      while (changes_ == seen && may_poll()) std::this_thread::yield();
      lock.lock();
    }
    return changed_.wait_until(lock, began + timeout, holds);
  }

 private:
  std::condition_variable changed_;
  std::atomic<unsigned> changes_ = 0;
};

Job::Job(Work work) : state_(std::make_shared<State>()) { state_->work = std::move(work); }

Job::State& Job::state() const {
  if (state_->generation != system::process_generation()) {
    // If there was a thread, its share keeps the old state from being destroyed.
    const std::shared_ptr<State> old = std::exchange(state_, std::make_shared<State>());
    state_->work = std::move(old->work);
    state_->callback = std::move(old->callback);
  }
  return *state_;
}

Job::~Job() {
  if (state_->generation != system::process_generation() || !state_->thread.joinable()) return;
  std::unique_lock lock(state_->mutex);
  const bool is_own_thread = state_->is_own_thread();
  state_->closing = true;
  if (is_own_thread) state_->queued = false;
  state_->announce(lock);
  is_own_thread ? state_->thread.detach() : state_->thread.join();
}

std::unique_lock<std::mutex> Job::hold() const {
  std::unique_lock lock(state().mutex);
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
  const std::exception_ptr error = error_of([&] { state_->work(state_->cancelled, false); });
  lock.lock();
  state_->running = false;
  state_->announce(lock);
  if (error) std::rethrow_exception(error);
}

void Job::start() {
  auto lock = hold();
  // The callback may destroy this Job as soon as the lock is released.
  const std::shared_ptr<State> state = state_;
  if (state->closing) return;
  if (!state->thread.joinable()) state->thread = std::thread(serve, state);
  state->begin();
  state->queued = true;
  state->announce(lock);
}

void Job::serve(const std::shared_ptr<State>& state) {
  while (true) {
    std::unique_lock lock(state->mutex);
    state->await(lock, century, [&] { return state->queued || state->closing; });
    if (!std::exchange(state->queued, false)) return;
    lock.unlock();
    std::exception_ptr error = error_of([&] { state->work(state->cancelled, true); });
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
    state->announce(lock);
  }
}

bool Job::wait(std::optional<std::chrono::milliseconds> timeout) {
  std::unique_lock lock(state().mutex);
  if (state_->is_own_thread()) {
    if (state_->queued) throw Busy("A callback cannot wait for the request that it has started again.");
    return true;
  }
  const auto is_done = [&] { return !state_->running && !state_->calling_back; };
  if (!state_->await(lock, std::clamp(timeout.value_or(century), {}, century), is_done)) return false;
  if (state_->error) std::rethrow_exception(state_->error);
  return true;
}

void Job::cancel() {
  const std::scoped_lock lock(state().mutex);
  if (state_->running) state_->cancelled = true;
}

}  // namespace tannin::runtime
