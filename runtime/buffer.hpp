#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>

#include "ir/dim.hpp"
#include "tannin/element_type.hpp"

namespace tannin::runtime {

enum class Purpose { weights, activations, scratch, ports, state };

/// The bytes that a device holds now. Every allocation on it is charged here. Any thread may use it.
class Ledger {
 public:
  /// Counts some bytes for as long as it lives.
  class Charge {
   public:
    Charge() = default;
    Charge(std::shared_ptr<Ledger> ledger, Purpose purpose, size_t bytes);
    Charge(Charge&& other) noexcept = default;
    Charge& operator=(Charge&& other) noexcept;
    ~Charge();

   private:
    std::shared_ptr<Ledger> ledger_;
    Purpose purpose_ = Purpose::weights;
    size_t bytes_ = 0;
  };

  size_t bytes(Purpose purpose) const { return bytes_[static_cast<size_t>(purpose)]; }
  size_t total() const;

 private:
  std::array<std::atomic<size_t>, 5> bytes_{};
};

/// A block of a device's memory.
class Buffer {
 public:
  virtual ~Buffer() = default;

  size_t size() const { return size_; }
  /// The block's address if the host can simply read and write it, else null.
  std::byte* host() const { return host_; }

 protected:
  Buffer(size_t size, std::byte* host, Ledger::Charge charge) : size_(size), host_(host), charge_(std::move(charge)) {}

 private:
  size_t size_;
  std::byte* host_;
  Ledger::Charge charge_;
};

/// A tensor on a device. It is dense, except that its rows (the last axis) may lie further apart than their length, so
/// that a channels-last concat or slice can be an alias. Its start is only aligned to its element.
struct View {
  element::Type type;
  ir::Ints sizes;
  /// Elements from the start of one row to the next.
  int64_t row_stride = 0;
  const Buffer* buffer = nullptr;
  /// In bytes.
  size_t offset = 0;

  int64_t count() const { return ir::product(sizes); }
  int64_t row_length() const { return sizes.empty() ? 1 : sizes.back(); }
  bool is_dense() const { return row_stride == row_length(); }
};

}  // namespace tannin::runtime
