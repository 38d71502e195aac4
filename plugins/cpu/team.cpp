// Every thread walks the list of stages by itself. It owns a run of each stage's chunks, so that it meets much the same
// rows in layer after layer, and then takes from the ends of the others' runs. A stage is over when its chunks are
// done, not when all threads have arrived, so a thread that TBB lends late, or never, holds nobody up.

#include "plugins/cpu/team.hpp"

#include <hwy/cache_control.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <atomic>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>

#include "runtime/host_memory.hpp"

namespace tannin::cpu {
namespace {

// Processors fetch cache lines in pairs.
constexpr size_t apart = 128;
// About 20 microseconds, after which the thread that is waited for may well need this core.
constexpr int spins_before_yielding = 1000;

// How much of one thread's run has been taken, in the latest stage that anyone has taken from.
class alignas(apart) Claims {
 public:
  static constexpr int64_t most = (1 << 20) - 1;

  void reset() { state_.store({}, std::memory_order_relaxed); }

  std::optional<int64_t> take(uint64_t stage, int64_t size, bool from_front) {
    State seen = state_.load(std::memory_order_relaxed);
    while (seen.stage <= stage) {
      State next = seen.stage == stage ? seen : State{stage, 0, 0};
      if (next.front + next.back >= size) break;
      const int64_t taken = from_front ? next.front++ : size - ++next.back;
      if (state_.compare_exchange_weak(seen, next, std::memory_order_relaxed)) return taken;
    }
    return std::nullopt;
  }

 private:
  struct State {
    uint64_t stage : 24;
    uint64_t front : 20;
    uint64_t back : 20;
  };
  std::atomic<State> state_;
};

// TBB keeps some kilobytes of every arena that it has ever had, so a team hands its own on to the next.
class SpareArenas {
 public:
  std::shared_ptr<tbb::task_arena> lend(int threads) {
    const std::scoped_lock lock(mutex_);
    const auto is_spare = [&](const Entry& entry) { return !entry.is_lent && entry.threads == threads; };
    const auto found = std::ranges::find_if(entries_, is_spare);
    Entry& entry = found != entries_.end() ? *found : entries_.emplace_back(threads);
    entry.is_lent = true;
    return {&entry.arena, [&entry](tbb::task_arena* /*arena*/) { entry.is_lent = false; }};
  }

 private:
  struct Entry {
    explicit Entry(int threads) : threads(threads), arena(threads) {}

    int threads;
    tbb::task_arena arena;
    std::atomic<bool> is_lent = false;
  };

  std::mutex mutex_;
  std::deque<Entry> entries_;
};

// A request that is a global of the program may outlive any static.
SpareArenas& spare_arenas = *new SpareArenas;

}  // namespace

class Team::Crew {
 public:
  Crew(int threads, std::shared_ptr<runtime::Ledger> ledger, runtime::Seating* seating)
      : threads_(threads),
        arena_(spare_arenas.lend(std::min(threads, tbb::info::default_concurrency()))),
        claims_(threads),
        ledger_(std::move(ledger)),
        seating_(seating) {}

  void run(std::span<const Stage* const> stages, std::span<std::chrono::steady_clock::time_point> ends) {
    int64_t most_chunks = 0;
    int64_t scratch = 0;
    if (stages.empty()) return;
    for (const Stage* stage : stages) {
      most_chunks = std::max(most_chunks, stage->chunks);
      scratch = std::max(scratch, stage->scratch);
    }
    failed_stage_ = stages.front();
    reserve(scratch);
    done_ = 0;
    for (Claims& claims : claims_) claims.reset();
    const runtime::Seating::Seat seat = seating_ != nullptr ? seating_->take(last_stream_) : nullptr;
    const auto take_part = [&](int thread) {
      const system::Confinement place(seat ? seat->places[thread] : std::span<const int>());
      work(thread, stages, thread == 0 ? ends : ends.first(0));
    };
    const int64_t helpers = std::min<int64_t>(threads_, most_chunks) - 1;
    if (helpers <= 0) {
      take_part(0);
    } else {
      arena_->execute([&] {
        tbb::task_group group;
        for (int thread = 1; thread <= helpers; ++thread) group.run([&, thread] { take_part(thread); });
        take_part(0);
        group.wait();
      });
    }
    if (has_failed_.exchange(false)) std::rethrow_exception(failure_);
  }

  const Stage* failed_stage() const { return failed_stage_; }

 private:
  void reserve(int64_t floats) {
    if (scratch_ && floats <= scratch_floats_) return;
    scratch_.reset();
    scratch_floats_ = round_up(floats + 1, 1024);
    scratch_ = allocate_host_buffer(threads_ * scratch_floats_ * sizeof(float), ledger_, runtime::Purpose::scratch);
  }

  // A failed chunk still counts as done, or the other threads would wait for ever.
  void run_chunk(const Stage& stage, int64_t chunk, float* scratch) {
    try {
      if (!has_failed_.load(std::memory_order_relaxed)) stage.run(chunk, scratch);
    } catch (...) {
      if (has_failed_.exchange(true)) return;
      failure_ = std::current_exception();
      failed_stage_ = &stage;
    }
  }

  void work(int thread, std::span<const Stage* const> stages, std::span<std::chrono::steady_clock::time_point> ends) {
    float* scratch = reinterpret_cast<float*>(scratch_->host()) + thread * scratch_floats_;
    int64_t end = 0;
    for (size_t index = 0; index < stages.size(); ++index) {
      const Stage& stage = *stages[index];
      end += stage.chunks;
      scratch[0] = 0;
      if (stage.chunks > 1) {
        share(thread, stage, index + 1, end, scratch);
      } else if (thread == 0) {
        run_chunk(stage, 0, scratch);
        done_.store(end, std::memory_order_release);
      }
      for (int spins = 0; done_.load(std::memory_order_acquire) < end; spins += spins < spins_before_yielding ? 1 : 0) {
        spins < spins_before_yielding ? hwy::Pause() : std::this_thread::yield();
      }
      if (!ends.empty()) ends[index] = std::chrono::steady_clock::now();
    }
  }

  void share(int thread, const Stage& stage, uint64_t number, int64_t end, float* scratch) {
    const int64_t owners = std::min<int64_t>(threads_, stage.chunks);
    for (int64_t i = 0; i < owners && (i == 0 || done_.load(std::memory_order_relaxed) < end); ++i) {
      const int64_t owner = (thread + i) % owners;
      const Range owned = part_of(stage.chunks, owners, owner);
      const int64_t claims = std::min(owned.size(), Claims::most);
      int64_t finished = 0;
      while (const std::optional<int64_t> claim = claims_[owner].take(number, claims, owner == thread)) {
        const Range chunks = part_of(owned.size(), claims, *claim);
        for (int64_t chunk = chunks.first; chunk < chunks.last; ++chunk) run_chunk(stage, owned.first + chunk, scratch);
        finished += chunks.size();
      }
      if (finished > 0) done_.fetch_add(finished, std::memory_order_acq_rel);
    }
  }

  int threads_;
  std::shared_ptr<tbb::task_arena> arena_;
  std::vector<Claims> claims_;
  std::shared_ptr<runtime::Ledger> ledger_;
  runtime::Seating* seating_;
  size_t last_stream_ = 0;
  std::unique_ptr<runtime::Buffer> scratch_;
  int64_t scratch_floats_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
  const Stage* failed_stage_ = nullptr;
  /// The chunks that are done, of all stages so far.
  alignas(apart) std::atomic<int64_t> done_ = 0;
};

Team::Team(int threads, std::shared_ptr<runtime::Ledger> ledger, runtime::Seating* seating)
    : crew_(std::make_unique<Crew>(threads, std::move(ledger), seating)) {}

Team::~Team() = default;

const Stage* Team::failed_stage() const { return crew_->failed_stage(); }

void Team::run(std::span<const Stage* const> stages, std::span<std::chrono::steady_clock::time_point> ends) {
  crew_->run(stages, ends);
}

}  // namespace tannin::cpu
