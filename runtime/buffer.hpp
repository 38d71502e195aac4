#pragma once

#include <cstddef>
#include <memory>

#include "ir/dim.hpp"
#include "runtime/ledger.hpp"
#include "tannin/element_type.hpp"

namespace tannin::runtime {

/// A block of a device's memory.
class Buffer {
 public:
  virtual ~Buffer() = default;

  size_t size() const { return size_; }
  /// The block's address if the host can simply read and write it, else null.
  std::byte* host() const { return host_; }
  /// Changes the size, if that is cheaper than a new buffer. The contents are lost, and tasks must be bound again.
  virtual bool resize(size_t /*bytes*/) { return false; }

 protected:
  Buffer(size_t size, std::byte* host, Ledger::Charge charge) : size_(size), host_(host), charge_(std::move(charge)) {}

  size_t size_;
  std::byte* host_;
  Ledger::Charge charge_;
};

/// A tensor on a device. It is dense, except that its rows (the last axis) may lie further apart than their length, so
/// that a channels-last concat or slice can be an alias. For its alignment, see Backend::row_alignment.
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
