#pragma once

#include <chrono>
#include <memory>
#include <span>

#include "plugins/cpu/job.hpp"
#include "runtime/seating.hpp"

namespace tannin::cpu {

/// The threads of one request, and their scratch memory. It is the only code that starts threads.
/// They are borrowed from TBB once for a whole list of stages, so an idle team uses no processor time.
class Team {
 public:
  /// Each run takes a stream of the `seating`, if there is one, and keeps its threads to their places.
  Team(int threads, std::shared_ptr<runtime::Ledger> ledger, runtime::Seating* seating = nullptr);
  ~Team();

  /// Runs the stages in order. If a chunk throws, the rest are skipped and this throws. `ends` is empty, or gets the
  /// time at which each was complete.
  void run(std::span<const Stage* const> stages, std::span<std::chrono::steady_clock::time_point> ends = {});
  /// After a failed run: the stage that threw, or the first if none had started.
  const Stage* failed_stage() const;

 private:
  class Crew;
  std::unique_ptr<Crew> crew_;
};

}  // namespace tannin::cpu
