#include "plugins/gpu/weights.hpp"

#include <algorithm>

#include "plugins/gpu/compression.hpp"

namespace tannin::gpu {
namespace {

// Elements read from the file at a time: a whole number of bytes of any type.
constexpr int64_t piece_elements = 1 << 20;

bool kernels_read(element::Type type) { return is_float(type) || type == element::i8 || type == element::u8; }

/// As `type`: the stored one, or f32.
Packing::Source elements_of(const std::shared_ptr<const ir::Constant>& constant, element::Type type) {
  return [=](int64_t first, std::span<std::byte> bytes) {
    if (type == constant->stored_type()) return constant->read_stored(first * type.size(), bytes);
    constant->read(first, {reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof(float)});
  };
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
    const std::vector<std::byte>& piece = type != stored_type ? widened : stored;
    context.write(*buffer, Box::of_bytes(ir::byte_size(type, first), piece.size()), piece.data());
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

Weights::Weights(const ir::Node& node, Packing packing, Workshop& workshop, bool takes_codes)
    : form_{.type = node.inputs[1].fact().type}, packing_(std::move(packing)) {
  narrow(packing_.size());
  const std::shared_ptr<const ir::Constant>& constant = node.inputs[1].fact().constant;
  if (!constant) {
    packer_ = workshop.order(Source("pack").tensor("w", type()).include("pack.cl"));
    return;
  }
  const Context& context = workshop.context();
  if (const auto compressed = takes_codes ? CompressedMatrix::of(*constant, packing_) : std::nullopt) {
    form_ = compressed->form();
    packed_ = workshop.order(compressed->bytes(),
                             [=, &context](const runtime::Buffer& buffer) { compressed->write(context, buffer); });
    return;
  }
  form_ = {.type = kernels_read(constant->stored_type()) ? constant->stored_type() : element::f32, .is_packed = true};
  // Reading back is slow, so not for weights that another layer has yet to read.
  const bool may_stand_in =
      type() == constant->stored_type() && constant->awaits_relocation() && node.inputs[1].output().uses.size() == 1;
  const auto fill = [=, &context, packing = packing_, type = type()](const runtime::Buffer& buffer) {
    packing.write(context, buffer, static_cast<int>(type.bitwidth()), elements_of(constant, type));
    if (!may_stand_in) return;
    constant->relocate(std::bind_front(&Packing::read, packing, std::cref(context), std::cref(buffer), type.size()));
  };
  packed_ = workshop.order(packing_.size() * type().size(), fill);
}

Memory Weights::locate(const runtime::Operands& operands, Task& task) const {
  if (is_constant()) return *packed_ ? Memory(**packed_) : Memory();
  const runtime::View& weights = *operands.inputs[1];
  const Packing& p = packing_;
  const Memory packed = task.reserve(p.size() * type().size());
  task.launch(*packer_, "pack", Grid::of_items(p.size(), 2 * operations_per_access),
              {weights, plane_of(weights), p.size(), divisor(p.stride()), divisor(p.inputs), p.outputs, p.outputs_first,
               task.table(p.taps), divisor(std::ssize(p.taps)), packed});
  return packed;
}

}  // namespace tannin::gpu
