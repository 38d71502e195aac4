#include "ir/constant.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "ir/pieces.hpp"
#include "system/error.hpp"

namespace tannin::ir {
namespace {

// Elements converted at a time: a whole number of bytes of any type, and small enough to stay in cache.
constexpr int64_t batch = 1 << 15;

// Calls `consume(array, first element in it, count)` for each batch of the stored elements [first, first + count).
template <typename Consume>
void stream(const Constant& constant, int64_t first, int64_t count, const Consume& consume) {
  const element::Type type = constant.stored_type();
  const Tensor staging = make_tensor(type, {std::min(count, batch) + 8});
  for (const int64_t end = first + count; first < end; first += batch) {
    const int64_t skipped = type.bitwidth() < 8 ? first % 8 : 0;
    const int64_t taken = std::min(batch, end - first);
    constant.read_stored(byte_size(type, first - skipped),
                         {static_cast<std::byte*>(staging.data()), byte_size(type, skipped + taken)});
    consume(staging.data(), skipped, taken);
  }
}

// Wide must hold every value of the constant exactly.
template <typename Wide>
void widen(const Constant& constant, void* destination) {
  std::vector<Wide> values(std::min(constant.count(), batch));
  int64_t done = 0;
  stream(constant, 0, constant.count(), [&](const void* array, int64_t first, int64_t count) {
    load<Wide>(constant.stored_type(), array, first, {values.data(), static_cast<size_t>(count)});
    store<Wide>(constant.type(), destination, done, {values.data(), static_cast<size_t>(count)});
    done += count;
  });
}

// Bytes from `offset` on of the elements that a recipe gives. They may start and end within an element.
void compute(const Constant::Recipe& recipe, element::Type type, int64_t count, size_t offset,
             std::span<std::byte> destination) {
  const auto bits = static_cast<int64_t>(type.bitwidth());
  const int64_t end = std::min(count, ceil_div(static_cast<int64_t>(offset + destination.size()) * 8, bits));
  int64_t first = static_cast<int64_t>(offset) * 8 / bits;
  std::vector<float> values(std::min(end - first, batch));
  std::vector<std::byte> staging(byte_size(type, std::ssize(values)));
  for (size_t skipped = offset - byte_size(type, first); first < end; first += batch, skipped = 0) {
    const std::span<float> part = std::span(values).first(std::min(batch, end - first));
    recipe(first, part);
    store<float>(type, staging.data(), 0, part);
    const size_t bytes = std::min(destination.size(), byte_size(type, std::ssize(part)) - skipped);
    std::memcpy(destination.data(), staging.data() + skipped, bytes);
    destination = destination.subspan(bytes);
  }
}

void decompress(const Compression& c, int64_t first, std::span<float> values) {
  const int64_t block = c.group * c.inner;
  const int64_t first_block = first / block;
  std::vector<float> scales((ceil_div(first + std::ssize(values), block) - first_block) * c.inner);
  std::vector<float> zeros(scales.size());
  c.codes.read(first, values);
  c.scales.read(first_block * c.inner, scales);
  c.zeros.read(first_block * c.inner, zeros);
  const int64_t step = c.inner == 1 ? 0 : 1;
  const int64_t longest = c.inner == 1 ? c.group : c.inner;
  while (!values.empty()) {
    const int64_t count = std::min(std::ssize(values), longest - first % longest);
    int64_t g = (first / block - first_block) * c.inner + first % c.inner;
    for (int64_t i = 0; i < count; ++i, g += step) values[i] = (values[i] - zeros[g]) * scales[g];
    first += count;
    values = values.subspan(count);
  }
}

std::shared_ptr<const Compression> stacked_compression(std::span<const Constant> parts) {
  const Compression* model = parts.front().compression();
  std::vector<Constant> codes, scales, zeros;
  for (const Constant& part : parts) {
    const Compression* own = part.compression();
    if (own == nullptr || own->group != model->group || own->inner != model->inner ||
        own->codes.type() != model->codes.type() || own->scales.stored_type() != model->scales.stored_type() ||
        own->zeros.stored_type() != model->zeros.stored_type() || part.count() % 8 != 0 || own->zeros.count() % 8 != 0)
      return nullptr;
    codes.push_back(own->codes.reshaped({part.count()}));
    scales.push_back(own->scales);
    zeros.push_back(own->zeros);
  }
  return std::make_shared<const Compression>(
      Compression{Constant::stack(codes), Constant::stack(scales), Constant::stack(zeros), model->group, model->inner});
}

}  // namespace

// Where the bytes of a relocatable piece are now.
class Constant::Lodging {
 public:
  explicit Lodging(Tensor memory) : memory_(std::move(memory)) {}

  bool has_memory() const {
    const std::shared_lock lock(mutex_);
    return static_cast<bool>(memory_);
  }
  void read(size_t offset, std::span<std::byte> destination) const {
    const std::shared_lock lock(mutex_);
    if (!memory_) return reader_(start_ + offset, destination);
    std::memcpy(destination.data(), static_cast<const std::byte*>(memory_.data()) + offset, destination.size());
  }
  void move_to(const Reader& reader, size_t start) {
    const std::scoped_lock lock(mutex_);
    if (!memory_) return;
    reader_ = reader;
    start_ = start;
    memory_ = {};
  }

 private:
  mutable std::shared_mutex mutex_;
  Tensor memory_;
  Reader reader_;
  size_t start_ = 0;
};

Constant::Constant(const Tensor& tensor)
    : type_(tensor.get_element_type()), stored_type_(type_), sizes_(sizes_of(tensor)) {
  pieces_.push_back({tensor, nullptr, 0, tensor.get_byte_size()});
}

Constant::Constant(element::Type type, Ints sizes, std::shared_ptr<const system::File> file, uint64_t offset)
    : type_(type), stored_type_(type), sizes_(std::move(sizes)) {
  const size_t bytes = stored_bytes();
  if (offset > file->size() || bytes > file->size() - offset) {
    fail("A constant of {} bytes at offset {} lies outside {}, which holds {} bytes.", bytes, offset,
         file->path().string(), file->size());
  }
  pieces_.push_back({{}, std::move(file), offset, bytes});
}

Constant::Constant(element::Type type, Ints sizes, Recipe recipe)
    : type_(type), stored_type_(type), sizes_(std::move(sizes)) {
  pieces_.push_back({.bytes = stored_bytes(), .recipe = std::move(recipe), .count = count()});
}

Constant::Constant(const Compression& compression)
    : Constant(element::f32, compression.codes.sizes(), std::bind_front(decompress, compression)) {
  compression_ = std::make_shared<const Compression>(compression);
}

Constant Constant::stack(std::span<const Constant> parts) {
  Constant whole = parts.front();
  for (const Constant& part : parts.subspan(1)) {
    const bool fits = part.type_ == whole.type_ && part.stored_type_ == whole.stored_type_ && !whole.sizes_.empty() &&
                      part.sizes_.size() == whole.sizes_.size() &&
                      whole.count() * whole.stored_type_.bitwidth() % 8 == 0 &&
                      std::equal(part.sizes_.begin() + 1, part.sizes_.end(), whole.sizes_.begin() + 1);
    require(fits, "Constants of different types or shapes cannot be stacked.");
    whole.sizes_[0] += part.sizes_[0];
    whole.pieces_.append_range(part.pieces_);
  }
  whole.compression_ = stacked_compression(parts);
  return whole;
}

Constant Constant::reshaped(Ints sizes) const {
  if (product(sizes) != count()) fail("A constant of shape {} cannot become {}.", to_string(sizes_), to_string(sizes));
  Constant result = *this;
  result.sizes_ = std::move(sizes);
  return result;
}

Constant Constant::widened(element::Type type) const {
  Constant result = *this;
  result.type_ = type;
  return result;
}

Constant Constant::rounded(element::Type type) const {
  if (stored_type_ == type) return as_stored();
  Constant result(type, sizes_, std::bind_front(&Constant::read, *this));
  result.compression_ = compression_;
  return result;
}

Constant Constant::relocatable() const {
  // The passes look at smaller ones, and they are little of any model.
  constexpr size_t least_bytes = 16 << 10;
  Constant result = *this;
  for (Piece& piece : result.pieces_) {
    if (piece.memory && piece.bytes >= least_bytes)
      piece.lodging = std::make_shared<Lodging>(std::exchange(piece.memory, {}));
  }
  return result;
}

bool Constant::awaits_relocation() const {
  return std::ranges::any_of(pieces_, [](const Piece& piece) { return piece.lodging && piece.lodging->has_memory(); });
}

void Constant::relocate(const Reader& reader) const {
  size_t start = 0;
  for (const Piece& piece : pieces_) {
    if (piece.lodging) piece.lodging->move_to(reader, start);
    start += piece.bytes;
  }
}

void Constant::read_stored(size_t offset, std::span<std::byte> destination) const {
  for (const Piece& piece : pieces_) {
    if (destination.empty()) return;
    if (offset >= piece.bytes) {
      offset -= piece.bytes;
      continue;
    }
    const std::span<std::byte> part = destination.first(std::min(destination.size(), piece.bytes - offset));
    if (piece.file) {
      piece.file->read(piece.offset + offset, part);
    } else if (piece.lodging) {
      piece.lodging->read(offset, part);
    } else if (piece.recipe) {
      compute(piece.recipe, stored_type_, piece.count, offset, part);
    } else {
      std::memcpy(part.data(), static_cast<const std::byte*>(piece.memory.data()) + offset, part.size());
    }
    destination = destination.subspan(part.size());
    offset = 0;
  }
  require(destination.empty(), "A read runs {} bytes past the end of a constant.", destination.size());
}

void Constant::read(int64_t first, std::span<float> destination) const {
  if (stored_type_ == element::f32) return read_stored(first * sizeof(float), std::as_writable_bytes(destination));
  stream(*this, first, std::ssize(destination), [&](const void* array, int64_t from, int64_t count) {
    load<float>(stored_type_, array, from, destination.first(count));
    destination = destination.subspan(count);
  });
}

Tensor Constant::tensor() const {
  const Tensor& memory = pieces_.front().memory;
  if (type_ == stored_type_ && pieces_.size() == 1 && memory && std::ranges::equal(memory.get_shape(), sizes_))
    return memory;
  Tensor result = make_tensor(type_, sizes_);
  read_widened(*this, result.data());
  return result;
}

void read_widened(const Constant& constant, void* destination) {
  if (constant.type() == constant.stored_type()) {
    constant.read_stored(0, {static_cast<std::byte*>(destination), constant.stored_bytes()});
  } else if (constant.stored_type().is_real()) {
    widen<float>(constant, destination);
  } else {
    widen<int64_t>(constant, destination);
  }
}

}  // namespace tannin::ir
