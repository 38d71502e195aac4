#include "runtime/host_memory.hpp"

#include <algorithm>
#include <array>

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

// Wide must hold every value of the constant exactly.
template <typename Wide>
void widen(const ir::Constant& constant, std::byte* destination) {
  constexpr int64_t piece = 4096;
  std::array<uint64_t, piece> stored;
  std::array<Wide, piece> wide;
  const element::Type from = constant.stored_type();
  for (int64_t first = 0; first < constant.count(); first += piece) {
    const int64_t count = std::min(piece, constant.count() - first);
    const std::span<Wide> values(wide.data(), count);
    constant.read_stored(ir::byte_size(from, first),
                         std::as_writable_bytes(std::span(stored)).first(ir::byte_size(from, count)));
    ir::load<Wide>(from, stored.data(), 0, values);
    ir::store<Wide>(constant.type(), destination, first, values);
  }
}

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
  if (constant.type() == constant.stored_type()) {
    constant.read_stored(0, {buffer->host(), bytes});
  } else if (!constant.stored_type().is_real()) {
    widen<int64_t>(constant, buffer->host());
  } else {
    widen<float>(constant, buffer->host());
  }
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
