#include "runtime/api/turnstile.hpp"

#include "tannin/exception.hpp"

namespace tannin::runtime {

Turnstile::Pass Turnstile::enter(int places, const std::atomic<bool>& cancelled) {
  // A cancellation does not know whom to wake.
  constexpr std::chrono::milliseconds between_looks(50);
  std::unique_lock lock(mutex_);
  if (generation_ != system::process_generation()) {
    generation_ = system::process_generation();
    inside_ = 0;
    line_.clear();
  }
  if (inside_ >= places || !line_.empty()) {
    std::condition_variable woken;
    const auto own = line_.insert(line_.end(), &woken);
    while (!cancelled && (inside_ >= places || own != line_.begin())) woken.wait_for(lock, between_looks);
    line_.erase(own);
    if (!line_.empty()) line_.front()->notify_one();
    if (cancelled) throw Cancelled("The inference was cancelled.");
  }
  ++inside_;
  return Pass(this);
}

void Turnstile::Leave::operator()(Turnstile* turnstile) const {
  const std::scoped_lock lock(turnstile->mutex_);
  --turnstile->inside_;
  if (!turnstile->line_.empty()) turnstile->line_.front()->notify_one();
}

}  // namespace tannin::runtime
