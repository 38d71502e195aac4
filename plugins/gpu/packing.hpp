#pragma once

#include <functional>

#include "plugins/gpu/driver/context.hpp"

namespace tannin::gpu {

/// Where weights go. They are stored as [group][input][output][tap], or with `outputs_first` as
/// [group][output][input][tap]. They are packed as [group][tap][input][output], with zeros after each row of outputs.
struct Packing {
  /// Gives the stored elements from `first` on. Each takes at least a byte.
  using Source = std::function<void(int64_t first, std::span<std::byte> destination)>;

  int64_t groups = 1;
  int64_t inputs = 1;
  int64_t outputs = 1;
  bool outputs_first = false;
  /// Their places in the stored kernel, in the order that they are packed.
  std::vector<int> taps{0};

  /// In elements.
  int64_t stride() const;
  int64_t size() const { return groups * std::ssize(taps) * inputs * stride(); }

  /// Fills the buffer through a few megabytes of the host's memory. An element has 4, 8, 16 or 32 bits.
  void write(const Context& context, const runtime::Buffer& buffer, int bits, const Source& source) const;
  /// The way back, for elements of `element_bytes`: the stored bytes from `first` on.
  void read(const Context& context, const runtime::Buffer& buffer, size_t element_bytes, size_t first,
            std::span<std::byte> destination) const;
};

}  // namespace tannin::gpu
