// The format: "\x93NUMPY", two version bytes, the header's length (2 bytes in version 1, else 4), the header, the data.
// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (1, 3), }

#include "tools/kit/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "tools/kit/failure.hpp"
#include "tools/kit/files.hpp"

namespace tannin::tools {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t max_header_bytes = 65535;
constexpr std::array types{element::boolean, element::f16, element::f32, element::f64, element::i8,  element::i16,
                           element::i32,     element::i64, element::u8,  element::u16, element::u32, element::u64};

/// As in "f4".
std::string code_of(element::Type type) { return type.get_type_name().front() + std::to_string(type.size()); }

/// The text after `key` and its colon: a quoted word, a tuple's contents or a bare word.
std::string field(std::string_view header, std::string_view key) {
  const size_t start = header.find_first_not_of(": ", header.find(':', header.find(key)));
  if (start == std::string_view::npos) refuse("Its header has no '{}'.", key);
  const std::string_view rest = header.substr(start);
  if (rest[0] == '\'' || rest[0] == '"') return std::string(rest.substr(1, rest.find(rest[0], 1) - 1));
  if (rest[0] == '(') return std::string(rest.substr(1, rest.find(')') - 1));
  return std::string(rest.substr(0, rest.find_first_of(", }")));
}

/// Takes what it reads off `bytes_left`.
std::string read_header(std::istream& file, size_t& bytes_left) {
  std::string start(magic.size() + 2, '\0');
  file.read(start.data(), std::ssize(start));
  if (!start.starts_with(magic)) refuse("This is no .npy file. Write one with numpy.save.");
  uint32_t length = 0;
  const int length_bytes = start[magic.size()] == 1 ? 2 : 4;
  file.read(reinterpret_cast<char*>(&length), length_bytes);
  if (length > max_header_bytes) refuse("Its header has {} bytes; the limit is {}.", length, max_header_bytes);
  std::string header(length, '\0');
  if (!file.read(header.data(), length)) refuse("It ends inside its header, so it has been cut short.");
  bytes_left -= start.size() + length_bytes + length;
  return header;
}

/// The same elements in row-major order, from a tensor whose first axis runs fastest.
Tensor from_column_major(const Tensor& source) {
  const Shape& shape = source.get_shape();
  const size_t width = source.get_element_type().size();
  const Tensor result(source.get_element_type(), shape);
  const Strides strides = result.get_strides();
  const auto* from = static_cast<const char*>(source.data());
  auto* to = static_cast<char*>(result.data());
  for (size_t i = 0, count = source.get_size(); i < count; ++i) {
    size_t offset = 0;
    for (size_t axis = 0, rest = i; axis < shape.size(); rest /= shape[axis++]) {
      offset += rest % shape[axis] * strides[axis];
    }
    std::memcpy(to + offset, from + i * width, width);
  }
  return result;
}

}  // namespace

Tensor read_npy(std::istream& file, size_t bytes) {
  const std::string header = read_header(file, bytes);
  const std::string descr = field(header, "descr");
  const auto type = std::ranges::find(types, descr.empty() ? descr : descr.substr(1), code_of);
  if (type == types.end()) refuse("Its type '{:.40}' is not a boolean, an integer or a float of up to 64 bits.", descr);
  std::string sizes = field(header, "shape");
  sizes.erase(sizes.find_last_not_of(", ") + 1);
  const Shape shape(sizes);

  const size_t width = type->size();
  if (bytes % width != 0 || bytes / width != shape_size(shape)) {
    refuse("It holds {} bytes of data, but its header says {}{}. It may have been cut short.", bytes,
           type->get_type_name(), shape.to_string());
  }
  const Tensor tensor(*type, shape);
  auto* data = static_cast<char*>(tensor.data());
  if (!file.read(data, static_cast<std::streamsize>(bytes))) refuse("It could not be read to its end.");
  if (descr[0] == '>') {
    for (size_t i = 0; i < bytes; i += width) std::reverse(data + i, data + i + width);
  }
  return field(header, "fortran_order") == "True" ? from_column_major(tensor) : tensor;
}

Tensor read_npy(const std::filesystem::path& path) {
  std::ifstream file = open_file(path);
  return at(path.string(), [&] { return read_npy(file, std::filesystem::file_size(path)); });
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  const element::Type type = tensor.get_element_type();
  if (type == element::bf16) {
    const Tensor wide(element::f32, tensor.get_shape());
    std::copy_n(tensor.data<bfloat16>(), tensor.get_size(), wide.data<float>());
    return write_npy(path, wide);
  }
  if (!std::ranges::contains(types, type)) {
    refuse("Cannot write {}: NumPy has no type for {}.", path.string(), type.get_type_name());
  }
  std::string sizes;
  for (const size_t size : tensor.get_shape()) sizes += fmt::format("{},", size);
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                   type.size() == 1 ? '|' : '<', code_of(type), sizes);
  // The data starts on a multiple of 64 bytes.
  header.append(63 - (magic.size() + 4 + header.size()) % 64, ' ').push_back('\n');
  if (header.size() > max_header_bytes) refuse("Cannot write {}: it has too many axes.", path.string());
  const std::string version_and_length{1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  write_file(path,
             {magic, version_and_length, header, {static_cast<const char*>(tensor.data()), tensor.get_byte_size()}});
}

}  // namespace tannin::tools
