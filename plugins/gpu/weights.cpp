#include "plugins/gpu/weights.hpp"

#include <algorithm>

#include "plugins/gpu/compression.hpp"

namespace tannin::gpu {
namespace {

// Elements read from the file at a time: a whole number of bytes of any type.
constexpr int64_t piece_elements = 1 << 20;

bool kernels_read(element::Type type) { return is_float(type) || type == element::i8 || type == element::u8; }

void pack(const ir::Constant& constant, element::Type type, const Packing& packing, std::byte* memory) {
  const auto read_stored = [&](int64_t first, auto destination) {
    constant.read_stored(first * type.size(), std::as_writable_bytes(destination));
  };
  if (type.size() == 1) return packing.scatter(reinterpret_cast<uint8_t*>(memory), read_stored);
  if (type.size() == 2) return packing.scatter(reinterpret_cast<uint16_t*>(memory), read_stored);
  packing.scatter(reinterpret_cast<float*>(memory),
                  [&](int64_t first, std::span<float> destination) { constant.read(first, destination); });
}

// The bytes of the source from `first` on. Each element has `size` of them.
void unpack(const Context* context, const runtime::Buffer* buffer, const std::shared_ptr<const Packing>& packing,
            size_t size, size_t first, std::span<std::byte> destination) {
  std::vector<std::byte> packed(buffer->size());
  context->read(*buffer, packed);
  const size_t width = packing->columns.size();
  for (size_t index = first / size, skipped = first % size; !destination.empty(); ++index, skipped = 0) {
    const size_t place = packing->rows[index / width] + packing->columns[index % width];
    const size_t bytes = std::min(size - skipped, destination.size());
    std::copy_n(&packed[place * size + skipped], bytes, destination.begin());
    destination = destination.subspan(bytes);
  }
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

void MatrixForm::add_to(Source& source) const {
  if (code_bits == 4) {
    source.append("NIBBLES(b)\n");
  } else {
    source.tensor("b", code_bits == 8 ? element::u8 : type);
  }
  if (code_bits != 0) source.tensor("decoded", type).tensor("grade", grade_type).define("B_GROUP", group);
  source.define("B_CODE_BITS", code_bits).define("B_IS_PACKED", is_packed);
  source.define("B_IS_F16", code_bits == 0 && type == element::f16);
  source.define("B_IS_BF16", code_bits == 0 && type == element::bf16);
  source.define("B_TRANSPOSED", is_transposed).define("B_IS_VECTOR", is_vector);
}

Weights::Weights(const ir::Node& node, Packing packing, Workshop& workshop)
    : form_{.type = node.inputs[1].fact().type} {
  narrow(packing.size);
  const std::shared_ptr<const ir::Constant>& constant = node.inputs[1].fact().constant;
  if (!constant) {
    packing_ = std::move(packing);
    packer_ = workshop.order(Source("pack").tensor("w", type()).include("pack.cl"));
    return;
  }
  form_ = {.type = kernels_read(constant->stored_type()) ? constant->stored_type() : element::f32, .is_packed = true};
  const std::optional<CompressedMatrix> compressed = CompressedMatrix::of(*constant, packing);
  if (compressed) form_ = compressed->form();
  const size_t bytes = compressed ? compressed->bytes() : packing.size * type().size();
  // Reading back is slow, so not for weights that another layer has yet to read.
  const bool may_stand_in = !compressed && type() == constant->stored_type() && constant->awaits_relocation() &&
                            node.inputs[1].output().uses.size() == 1;
  const auto places = std::make_shared<const Packing>(std::move(packing));
  packed_ = workshop.order(
      bytes,
      [=, type = type()](std::byte* memory) {
        compressed ? compressed->pack(*places, memory) : pack(*constant, type, *places, memory);
      },
      [=, size = type().size(), &context = workshop.context()](const runtime::Buffer& buffer) {
        if (may_stand_in) constant->relocate(std::bind_front(unpack, &context, &buffer, places, size));
      });
}

Memory Weights::locate(const runtime::Operands& operands, Task& task) const {
  if (is_constant()) return *packed_ ? Memory(**packed_) : Memory();
  const runtime::View& weights = *operands.inputs[1];
  const Memory packed = task.reserve(packing_.size * type().size());
  task.launch(*packer_, "pack", Grid::of_items(weights.count(), 2 * operations_per_access),
              {weights, plane_of(weights), weights.count(), task.table(packing_.rows), task.table(packing_.columns),
               divisor(std::ssize(packing_.columns)), packed});
  return packed;
}

}  // namespace tannin::gpu
