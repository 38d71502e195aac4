#include "runtime/host_memory.hpp"

#include <algorithm>

#include "ir/pieces.hpp"
#include "system/memory.hpp"

namespace tannin::runtime {
namespace {

class HostBuffer final : public Buffer {
 public:
  explicit HostBuffer(std::span<std::byte> borrowed) : Buffer(borrowed.size(), borrowed.data(), {}) {}
  HostBuffer(system::Memory memory, Ledger::Charge charge)
      : Buffer(memory.size(), memory.data(), std::move(charge)), owned_(std::move(memory)) {}

  bool resize(size_t bytes) override {
    charge_.resize(bytes);
    if (!owned_.resize(bytes)) {
      charge_.resize(std::min(size_, bytes));
      return false;
    }
    size_ = bytes;
    host_ = owned_.data();
    return true;
  }

  const system::Memory& owned() const { return owned_; }

 private:
  system::Memory owned_;
};

}  // namespace

std::unique_ptr<Buffer> allocate_host_buffer(size_t bytes, const std::shared_ptr<Ledger>& ledger, Purpose purpose) {
  Ledger::Charge charge(ledger, purpose, bytes);
  system::Memory memory(bytes);
  if (purpose != Purpose::weights && purpose != Purpose::activations) system::prefer_huge_pages({memory.data(), bytes});
  return std::make_unique<HostBuffer>(std::move(memory), std::move(charge));
}

void settle(const Buffer& buffer) {
  if (const auto* host = dynamic_cast<const HostBuffer*>(&buffer)) host->owned().renew_in_huge_pages();
}

std::unique_ptr<Buffer> borrow_host_buffer(std::span<std::byte> memory) { return std::make_unique<HostBuffer>(memory); }

std::unique_ptr<Buffer> upload_host_buffer(const ir::Constant& constant, const std::shared_ptr<Ledger>& ledger) {
  const size_t bytes = ir::byte_size(constant.type(), constant.count());
  auto buffer = allocate_host_buffer(bytes, ledger, Purpose::weights);
  ir::read_widened(constant, buffer->host());
  return buffer;
}

void HostQueue::write(const Buffer& buffer, size_t offset, std::span<const std::byte> source) {
  std::copy(source.begin(), source.end(), buffer.host() + offset);
}

void HostQueue::read(const Buffer& buffer, size_t offset, std::span<std::byte> destination) {
  std::copy_n(buffer.host() + offset, destination.size(), destination.begin());
}

void HostQueue::copy(const Rows& source, const Rows& destination, size_t rows, size_t row_bytes) {
  for (size_t row = 0; row < rows; ++row) {
    std::copy_n(source.buffer->host() + source.offset + row * source.pitch, row_bytes,
                destination.buffer->host() + destination.offset + row * destination.pitch);
  }
}

}  // namespace tannin::runtime
