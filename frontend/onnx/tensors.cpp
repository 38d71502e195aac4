#include "frontend/onnx/tensors.hpp"

#include <algorithm>

#include "frontend/assembly.hpp"
#include "frontend/format.hpp"
#include "frontend/numbers.hpp"
#include "system/error.hpp"

namespace tannin::frontend::onnx {
namespace {

namespace fs = std::filesystem;

bool lies_in(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

// A list of integers holds the bits of each element, or of each byte where elements are smaller.
ir::Constant from_lists(const TensorMessage& tensor, element::Type type, size_t bytes) {
  const bool is_real = type == element::f32 || type == element::f64;
  const size_t count = is_real ? tensor.reals.size() : tensor.ints.size();
  require(count * type.size() == bytes, "It has the shape {}, but lists {} values.", ir::to_string(tensor.sizes),
          count);
  if (is_real) return ir::Constant(ir::make_tensor(type, tensor.sizes, tensor.reals));
  const size_t size = type.size();
  const element::Type word = size == 1   ? element::u8
                             : size == 2 ? element::u16
                             : size == 4 ? element::u32
                                         : element::u64;
  return copy_constant(type, tensor.sizes, ir::make_tensor(word, {std::ssize(tensor.ints)}, tensor.ints).data());
}

}  // namespace

element::Type type_of(int64_t code) {
  using namespace element;
  static const std::map<int64_t, Type> types{{1, f32},  {2, u8},   {3, i8},      {4, u16},     {5, i16},
                                             {6, i32},  {7, i64},  {9, boolean}, {10, f16},    {11, f64},
                                             {12, u32}, {13, u64}, {16, bf16},   {17, f8e4m3}, {19, f8e5m2},
                                             {21, u4},  {22, i4},  {23, f4e2m1}, {24, f8e8m0}};
  require(code != 0, "It is no tensor, or has no element type. Tannin takes and gives only tensors.");
  require(code != 8, "It holds strings, which Tannin does not support. Export the model without its text processing.");
  require(types.contains(code), "Tannin does not support the ONNX element type {}.", code);
  return types.at(code);
}

ir::Constant Tensors::constant(const TensorMessage& tensor) {
  return with_context([&] { return fmt::format("tensor '{}'", tensor.name); }, [&] { return read(tensor); });
}

ir::Constant Tensors::read(const TensorMessage& tensor) {
  const element::Type type = type_of(tensor.type);
  const size_t bytes = checked_bytes(type, tensor.sizes);
  if (bytes == 0) return copy_constant(type, tensor.sizes, nullptr);
  if (tensor.external.contains("location")) return read_external(tensor, type, bytes);
  if (!tensor.raw) return from_lists(tensor, type, bytes);
  if (tensor.raw->size() != bytes) {
    fail("It holds {} bytes, but {}{} takes {}.", with_commas(tensor.raw->size()), type, ir::to_string(tensor.sizes),
         with_commas(bytes));
  }
  if (!file_ || bytes <= small_constant_bytes) return copy_constant(type, tensor.sizes, tensor.raw->data());
  return {type, tensor.sizes, file_, static_cast<uint64_t>(tensor.raw->data() - content_.data())};
}

ir::Constant Tensors::read_external(const TensorMessage& tensor, element::Type type, size_t bytes) {
  const auto number = [&](std::string_view key, int64_t otherwise) {
    return tensor.external.contains(key) ? parse_integer(tensor.external.at(key)) : otherwise;
  };
  const int64_t offset = number("offset", 0), length = number("length", bytes);
  require(offset >= 0 && length == bytes, "Its data is given as {} bytes at offset {}, but it takes {}.", length,
          offset, bytes);
  const std::string_view location = tensor.external.at("location");
  std::shared_ptr<const system::File> file = external_files_[location].lock();
  if (!file) external_files_[location] = file = open(location);
  if (file->size() < offset + bytes) {
    fail("It ends at byte {} of {}, which holds only {}. {}", with_commas(offset + bytes), file->path().string(),
         with_commas(file->size()),
         describe_placeholder(*file).value_or("It looks like a download that was cut short, or another model's data."));
  }
  const ir::Constant constant(type, tensor.sizes, file, offset);
  return bytes <= small_constant_bytes ? ir::Constant(constant.tensor()) : constant;
}

// In a cache of links, such as Hugging Face's, the model and its data both lead into one other folder.
std::shared_ptr<const system::File> Tensors::open(std::string_view location) const {
  require(file_ != nullptr, "Its data is in the file '{}', so the model must be read from its path.", location);
  std::error_code error;
  const fs::path folder = fs::absolute(file_->path(), error).parent_path();
  const fs::path real_folder = fs::canonical(file_->path(), error).parent_path();
  const fs::path path = fs::exists(folder / location, error) ? folder / location : real_folder / location;
  const fs::path real = fs::weakly_canonical(path, error);
  require(!real_folder.empty() && (lies_in(real, real_folder) || lies_in(real, fs::weakly_canonical(folder, error))),
          "Its data is in '{}', outside the model's folder. Move the file into that folder and save the model again.",
          location);
  // Links are only resolved in a path that exists as it is spelled, which "missing/../link" does not.
  require(fs::exists(path, error), "Its data is in {}, which does not exist. Keep that file beside the model.",
          (folder / location).string());
  return std::make_shared<const system::File>(real);
}

}  // namespace tannin::frontend::onnx
