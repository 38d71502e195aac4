#pragma once

// Every allocation on a device is counted here, and refused if there is no room for it.

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "system/room.hpp"

namespace tannin::runtime {

enum class Purpose : uint8_t { weights, activations, scratch, ports, state };
constexpr size_t purpose_count = 5;
/// Its key in MEMORY_STATISTICS.
const char* name_of(Purpose purpose);

/// Bytes by purpose.
struct Usage {
  std::array<size_t, purpose_count> bytes{};

  size_t& operator[](Purpose purpose) { return bytes[std::to_underlying(purpose)]; }
  size_t operator[](Purpose purpose) const { return bytes[std::to_underlying(purpose)]; }
  Usage& operator+=(const Usage& other);
  size_t total() const;
  /// Under the keys of MEMORY_STATISTICS, with the total.
  std::map<std::string, uint64_t> by_name() const;
};

/// The bytes that a compiled model, a device or the host holds now. What is charged to a model is charged to its device
/// too, and to the host if the device's memory is the host's. Any thread may use it.
class Ledger {
 public:
  /// Counts some bytes for as long as it lives.
  class Charge {
   public:
    Charge() = default;
    /// Throws if there is no room.
    Charge(std::shared_ptr<Ledger> ledger, Purpose purpose, size_t bytes);
    /// For a part of a buffer that serves another purpose than the whole was charged for.
    Charge(std::shared_ptr<Ledger> ledger, Purpose part, size_t bytes, Purpose whole);
    Charge(Charge&& other) noexcept = default;
    Charge& operator=(Charge&& other) noexcept;
    ~Charge();

    size_t bytes() const { return bytes_; }
    /// Throws, and changes nothing, if there is no room.
    void resize(size_t bytes);

   private:
    std::shared_ptr<Ledger> ledger_;
    Purpose purpose_ = Purpose::weights;
    std::optional<Purpose> whole_;
    size_t bytes_ = 0;
  };

  /// Its room is what the system has.
  static const std::shared_ptr<Ledger>& host();
  /// A device's. `parent` is the host's, or null if the device has memory of its own.
  explicit Ledger(std::shared_ptr<Ledger> parent = host(), system::Room memory = {});
  /// A compiled model's. It may not bring the device's total above `limit`, unless that is 0.
  Ledger(std::shared_ptr<Ledger> device, size_t limit);

  bool has_limit() const { return bounded_ != this && bound_.capacity != system::Room().capacity; }
  size_t bytes(Purpose purpose) const { return bytes_[std::to_underlying(purpose)]; }
  size_t total() const { return total_; }
  /// The value of MEMORY_STATISTICS.
  std::map<std::string, uint64_t> statistics() const;

  /// The tightest bound on a charge of about so many bytes.
  system::Room room_for(size_t bytes) const;
  /// Throws unless they would fit now.
  void require_room(Purpose purpose, size_t bytes) const;

 private:
  void add(Purpose purpose, std::optional<Purpose> whole, size_t change);

  std::shared_ptr<Ledger> parent_;
  /// It bounds the total of `bounded_`, which is this ledger or its parent.
  system::Room bound_;
  const Ledger* bounded_ = this;
  std::array<std::atomic<size_t>, purpose_count> bytes_{};
  std::atomic<size_t> total_ = 0;
  std::atomic<size_t> peak_ = 0;
};

}  // namespace tannin::runtime
