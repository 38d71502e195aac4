#pragma once

// Buffers and transfers for a device that works in the host's own memory.

#include "ir/constant.hpp"
#include "runtime/plugin.hpp"

namespace tannin::runtime {

/// Uninitialised memory, aligned to a cache line and charged to `ledger` for as long as it lives.
std::unique_ptr<Buffer> allocate_host_buffer(size_t bytes, const std::shared_ptr<Ledger>& ledger, Purpose purpose);

/// Activations start on ordinary pages, with which a virtual machine gives the first answer soonest. This moves such a
/// buffer to huge ones, and loses its contents. It does nothing to another device's.
void settle(const Buffer& buffer);

/// The caller's memory, which is not charged.
std::unique_ptr<Buffer> borrow_host_buffer(std::span<std::byte> memory);

/// A copy of the constant as `constant.type()`, charged as weights. It is widened piece by piece.
std::unique_ptr<Buffer> upload_host_buffer(const ir::Constant& constant, const std::shared_ptr<Ledger>& ledger);

/// A queue whose `run` returns when its tasks are done, so that transfers are plain copies and nothing is waited for.
class HostQueue : public Queue {
 public:
  void write(const Buffer& buffer, size_t offset, std::span<const std::byte> source) override;
  void read(const Buffer& buffer, size_t offset, std::span<std::byte> destination) override;
  void copy(const Rows& source, const Rows& destination, size_t rows, size_t row_bytes) override;
  void finish() override {}
};

}  // namespace tannin::runtime
