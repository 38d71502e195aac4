#include "runtime/buffer.hpp"

#include <utility>

namespace tannin::runtime {

Ledger::Charge::Charge(std::shared_ptr<Ledger> ledger, Purpose purpose, size_t bytes)
    : ledger_(std::move(ledger)), purpose_(purpose), bytes_(bytes) {
  if (ledger_) ledger_->bytes_[static_cast<size_t>(purpose_)] += bytes_;
}

Ledger::Charge& Ledger::Charge::operator=(Charge&& other) noexcept {
  Charge taken(std::move(other));
  std::swap(ledger_, taken.ledger_);
  std::swap(purpose_, taken.purpose_);
  std::swap(bytes_, taken.bytes_);
  return *this;
}

Ledger::Charge::~Charge() {
  if (ledger_) ledger_->bytes_[static_cast<size_t>(purpose_)] -= bytes_;
}

size_t Ledger::total() const {
  size_t sum = 0;
  for (const std::atomic<size_t>& bytes : bytes_) sum += bytes;
  return sum;
}

}  // namespace tannin::runtime
