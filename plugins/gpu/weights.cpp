#include "plugins/gpu/weights.hpp"

#include <algorithm>

namespace tannin::gpu {
namespace {

// Elements read from the file at a time: a whole number of bytes of any type.
constexpr int64_t piece_elements = 1 << 20;
// Rows that are transposed together, so that each cache line of the result is written in one go.
constexpr int64_t rows_together = 32;

bool kernels_read(element::Type type) { return is_float(type) || type == element::i8 || type == element::u8; }

/// `read(first element, destination)` gives the source.
template <typename Element, typename Read>
void scatter(const Packing& packing, std::byte* memory, const Read& read) {
  auto* packed = reinterpret_cast<Element*>(memory);
  const int64_t width = std::ssize(packing.columns);
  std::vector<Element> block(std::min(rows_together, std::ssize(packing.rows)) * width);
  for (int64_t first = 0; first < std::ssize(packing.rows); first += rows_together) {
    const int64_t count = std::min(rows_together, std::ssize(packing.rows) - first);
    const int* rows = &packing.rows[first];
    read(first * width, std::span(block).first(count * width));
    for (int64_t column = 0; column < width; ++column) {
      Element* start = packed + packing.columns[column];
      for (int64_t row = 0; row < count; ++row) start[rows[row]] = block[row * width + column];
    }
  }
}

void pack(const ir::Constant& constant, element::Type type, const Packing& packing, std::byte* memory) {
  const auto read_stored = [&](int64_t first, auto destination) {
    constant.read_stored(first * type.size(), std::as_writable_bytes(destination));
  };
  if (type.size() == 1) return scatter<uint8_t>(packing, memory, read_stored);
  if (type.size() == 2) return scatter<uint16_t>(packing, memory, read_stored);
  scatter<float>(packing, memory,
                 [&](int64_t first, std::span<float> destination) { constant.read(first, destination); });
}

template <typename Wide>
void convert(element::Type from, const std::byte* source, element::Type to, std::byte* destination, int64_t count) {
  std::vector<Wide> values(count);
  ir::load<Wide>(from, source, 0, values);
  ir::store<Wide>(to, destination, 0, values);
}

}  // namespace

BufferPointer upload(const Context& context, const ir::Constant& constant) {
  const element::Type type = constant.type();
  const element::Type stored_type = constant.stored_type();
  BufferPointer buffer = context.allocate(ir::byte_size(type, constant.count()), runtime::Purpose::weights);
  std::vector<std::byte> stored;
  std::vector<std::byte> widened;
  for (int64_t first = 0; first < constant.count(); first += piece_elements) {
    const int64_t count = std::min(piece_elements, constant.count() - first);
    stored.resize(ir::byte_size(stored_type, count));
    constant.read_stored(ir::byte_size(stored_type, first), stored);
    if (type != stored_type) {
      widened.resize(ir::byte_size(type, count));
      (type.is_real() ? convert<double> : convert<int64_t>)(stored_type, stored.data(), type, widened.data(), count);
    }
    context.write(*buffer, ir::byte_size(type, first), type != stored_type ? widened : stored);
  }
  return buffer;
}

Weights::Weights(const ir::Node& node, Packing packing, Workshop& workshop) : type_(node.inputs[1].fact().type) {
  narrow(packing.size);
  if (const auto& constant = node.inputs[1].fact().constant) {
    type_ = kernels_read(constant->stored_type()) ? constant->stored_type() : element::f32;
    const size_t bytes = packing.size * type_.size();
    packed_ = workshop.order(bytes, [&context = workshop.context(), constant, type = type_,
                                     packing = std::move(packing)](const runtime::Buffer& buffer) {
      context.fill(buffer, [&](std::byte* memory) { pack(*constant, type, packing, memory); });
    });
  } else {
    packing_ = std::move(packing);
    packer_ = workshop.order(Source("pack").tensor("w", type_).include("pack.cl"));
  }
}

Memory Weights::locate(const runtime::Operands& operands, Task& task) const {
  if (is_constant()) return *packed_ ? Memory(**packed_) : Memory();
  const runtime::View& weights = *operands.inputs[1];
  const Memory packed = task.reserve(packing_.size * type_.size());
  task.launch(*packer_, "pack", Grid::of_items(weights.count(), 2 * operations_per_access),
              {weights, plane_of(weights), weights.count(), task.table(packing_.rows), task.table(packing_.columns),
               divisor(std::ssize(packing_.columns)), packed});
  return packed;
}

}  // namespace tannin::gpu
