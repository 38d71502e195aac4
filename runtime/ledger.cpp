#include "runtime/ledger.hpp"

#include <mutex>
#include <numeric>
#include <utility>

#include "system/error.hpp"

namespace tannin::runtime {
namespace {

constexpr std::array<const char*, purpose_count> purpose_names{"weights", "activations", "scratch", "inputs_outputs",
                                                               "state"};

// Between a check and its charge, nothing else may take the room.
std::mutex charging;

}  // namespace

const char* name_of(Purpose purpose) { return purpose_names[std::to_underlying(purpose)]; }

Usage& Usage::operator+=(const Usage& other) {
  std::ranges::transform(bytes, other.bytes, bytes.begin(), std::plus());
  return *this;
}

size_t Usage::total() const { return std::reduce(bytes.begin(), bytes.end()); }

std::map<std::string, uint64_t> Usage::by_name() const {
  std::map<std::string, uint64_t> figures{{"total", total()}};
  for (size_t i = 0; i < purpose_count; ++i) figures[purpose_names[i]] = bytes[i];
  return figures;
}

Ledger::Charge::Charge(std::shared_ptr<Ledger> ledger, Purpose purpose, size_t bytes)
    : ledger_(std::move(ledger)), purpose_(purpose) {
  resize(bytes);
}

Ledger::Charge::Charge(std::shared_ptr<Ledger> ledger, Purpose part, size_t bytes, Purpose whole)
    : ledger_(std::move(ledger)), purpose_(part), whole_(whole) {
  resize(bytes);
}

Ledger::Charge& Ledger::Charge::operator=(Charge&& other) noexcept {
  Charge taken(std::move(other));
  std::swap(ledger_, taken.ledger_);
  std::swap(purpose_, taken.purpose_);
  std::swap(whole_, taken.whole_);
  std::swap(bytes_, taken.bytes_);
  return *this;
}

Ledger::Charge::~Charge() {
  if (ledger_) ledger_->add(purpose_, whole_, -bytes_);
}

void Ledger::Charge::resize(size_t bytes) {
  if (!ledger_ || bytes == bytes_) return;
  const std::scoped_lock lock(charging);
  if (bytes > bytes_ && !whole_) ledger_->require_room(purpose_, bytes - bytes_);
  ledger_->add(purpose_, whole_, bytes - bytes_);
  bytes_ = bytes;
}

const std::shared_ptr<Ledger>& Ledger::host() {
  // A model that is a global of the program may outlive any static.
  static const auto* const ledger = new std::shared_ptr(std::make_shared<Ledger>(nullptr));
  return *ledger;
}

Ledger::Ledger(std::shared_ptr<Ledger> parent, system::Room memory)
    : parent_(std::move(parent)), bound_(std::move(memory)) {}

Ledger::Ledger(std::shared_ptr<Ledger> device, size_t limit) : parent_(std::move(device)), bounded_(parent_.get()) {
  if (limit != 0) bound_ = {"MEMORY_LIMIT", limit};
}

// `change` wraps round to take bytes away.
void Ledger::add(Purpose purpose, std::optional<Purpose> whole, size_t change) {
  bytes_[std::to_underlying(purpose)] += change;
  if (whole) {
    bytes_[static_cast<size_t>(*whole)] -= change;
  } else if (const size_t total = total_ += change; total > peak_) {
    peak_ = total;
  }
  if (parent_) parent_->add(purpose, whole, change);
}

std::map<std::string, uint64_t> Ledger::statistics() const {
  Usage usage;
  // While a buffer is being replaced, its parts may for a moment outweigh it.
  for (size_t i = 0; i < purpose_count; ++i) usage.bytes[i] = std::max<int64_t>(static_cast<int64_t>(bytes_[i]), 0);
  std::map<std::string, uint64_t> figures = usage.by_name();
  figures["peak"] = peak_;
  return figures;
}

// The system does not see memory that is charged but still untouched.
system::Room Ledger::room_for(size_t bytes) const {
  system::Room room = this == host().get() && bytes >= system::least_checked_bytes ? system::host_room() : bound_;
  room.used = std::max(room.used, bounded_->total());
  return parent_ ? tighter(room, parent_->room_for(bytes)) : room;
}

// The tensors of ports exist by the time they are charged, so the system has had its say.
void Ledger::require_room(Purpose purpose, size_t bytes) const {
  const system::Room room = room_for(purpose == Purpose::ports ? 0 : bytes);
  if (bytes <= room.free()) return;
  fail(
      "Out of memory: {} more is needed for {}, but {}. Use smaller inputs or fewer requests, or free memory with "
      "release_memory or by destroying other models.",
      system::in_units(bytes), purpose == Purpose::ports ? "inputs and outputs" : name_of(purpose), room);
}

}  // namespace tannin::runtime
