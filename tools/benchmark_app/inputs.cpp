#include "tools/benchmark_app/inputs.hpp"

#include <strings.h>

#include <algorithm>
#include <random>

#include "tannin/printable.hpp"
#include "tools/benchmark_app/picture.hpp"
#include "tools/kit/failure.hpp"
#include "tools/kit/files.hpp"
#include "tools/kit/inputs.hpp"
#include "tools/kit/npy.hpp"

namespace tannin::tools::benchmark {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

/// All sets are held in memory, so a large folder is only sampled.
constexpr size_t max_files_from_folder = 64;

Paths expand(const fs::path& path) {
  if (std::error_code ignored; !fs::is_directory(path, ignored)) return {path};
  Paths files;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  if (files.empty()) refuse("The folder {} holds no file.", path.string());
  std::ranges::sort(files);
  files.resize(std::min(files.size(), max_files_from_folder));
  return files;
}

/// An argument is a list such as "a:x.npy,y.npy,b:z.npy". Files with no name before them are dealt to the inputs in
/// turn.
std::vector<Paths> files_by_input(const Model& model, const std::vector<std::string>& arguments) {
  std::vector<Paths> by_input(model.get_parameters().size());
  if (by_input.empty() && !arguments.empty()) refuse("The model has no input.");
  size_t dealt = 0;
  for (const std::string& argument : arguments) {
    std::optional<size_t> named;
    for (size_t start = 0, end = 0; end < argument.size(); start = end + 1) {
      std::error_code ignored;
      end = fs::exists(argument.substr(start), ignored) ? argument.size() : argument.find(',', start);
      std::string path = argument.substr(start, end - start);
      if (const size_t colon = path.rfind(':'); colon != std::string::npos && !fs::exists(path, ignored)) {
        named = find_input(model, path.substr(0, colon));
        path.erase(0, colon + 1);
      }
      for (const fs::path& file : expand(path)) by_input[named ? *named : dealt++ % by_input.size()].push_back(file);
    }
  }
  return by_input;
}

template <typename T>
void fill(const Tensor& tensor, std::minstd_rand& random, float limit) {
  std::uniform_real_distribution<float> uniform(0, limit);
  std::generate_n(static_cast<T*>(tensor.data()), tensor.get_byte_size() / sizeof(T),
                  [&] { return static_cast<T>(uniform(random)); });
}

/// Floats lie in [0, 1). Wide integers are often indices or masks, for which only 0 and 1 are sure to be valid.
Tensor random_tensor(element::Type type, const Shape& shape, std::minstd_rand& random) {
  const Tensor tensor(type, shape);
  switch (type) {
    case element::f64: fill<double>(tensor, random, 1); break;
    case element::f32: fill<float>(tensor, random, 1); break;
    case element::f16: fill<float16>(tensor, random, 1); break;
    case element::bf16: fill<bfloat16>(tensor, random, 1); break;
    case element::i64:
    case element::u64: fill<uint64_t>(tensor, random, 2); break;
    case element::i32:
    case element::u32: fill<uint32_t>(tensor, random, 2); break;
    case element::i16:
    case element::u16: fill<uint16_t>(tensor, random, 2); break;
    default: fill<uint8_t>(tensor, random, type == element::u8 || type == element::i8 ? 256 : 2);
  }
  return tensor;
}

Tensor read_raw(const fs::path& path, element::Type type, const Shape& shape) {
  std::ifstream file = open_file(path);
  const Tensor tensor(type, shape);
  const size_t bytes = tensor.get_byte_size();
  if (fs::file_size(path) != bytes ||
      !file.read(static_cast<char*>(tensor.data()), static_cast<std::streamsize>(bytes))) {
    refuse("{} holds {} bytes, but {}{} takes {}.", path.string(), fs::file_size(path), type.to_string(),
           shape.to_string(), bytes);
  }
  return tensor;
}

bool has_extension(const fs::path& file, const char* extension) {
  return strcasecmp(file.extension().c_str(), extension) == 0;
}

Tensor make_tensor(const Node& port, const std::string* shape_text, const fs::path* file, std::minstd_rand& random) {
  const element::Type type = port.get_element_type();
  const PartialShape shape = shape_text ? PartialShape(*shape_text) : port.get_partial_shape();
  if (!port.get_partial_shape().compatible(shape)) {
    refuse("-data_shape {} does not fit. To change the model's shape, use -shape.", shape.to_string());
  }
  if (file != nullptr && has_extension(*file, ".npy")) {
    const Tensor tensor = read_npy(*file);
    if (tensor.get_element_type() != type || !shape.compatible(tensor.get_shape())) {
      refuse("{} holds {}{}, not {}{}.", file->string(), tensor.get_element_type().to_string(),
             tensor.get_shape().to_string(), type.to_string(), shape.to_string());
    }
    return tensor;
  }
  if (file != nullptr && !has_extension(*file, ".bin")) return read_picture(*file, type, shape, port.get_layout());
  if (shape.is_dynamic()) refuse("Its shape is dynamic. Give it a fixed one with -data_shape or -shape.");
  return file == nullptr ? random_tensor(type, shape.to_shape(), random) : read_raw(*file, type, shape.to_shape());
}

template <typename T>
const T* in_turn(const std::vector<T>& values, size_t turn) {
  return values.empty() ? nullptr : &values[turn % values.size()];
}

}  // namespace

std::vector<InputSet> make_inputs(const Model& model, const Options& options) {
  const ParameterVector& ports = model.get_parameters();
  const auto shapes = at("-data_shape", [&] { return groups_by_input(model, options.data_shape); });
  const auto files = at("-i", [&] { return files_by_input(model, options.input_files); });
  size_t count = 1;
  for (size_t i = 0; i < ports.size(); ++i) count = std::max({count, shapes[i].size(), files[i].size()});

  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): runs must be repeatable.
  std::vector<InputSet> sets(count);
  for (size_t turn = 0; turn < count; ++turn) {
    std::optional<size_t> batch;
    for (size_t i = 0; i < ports.size(); ++i) {
      const Node& port = *ports[i];
      const Tensor tensor = at(fmt::format("Input {} {}", i, printable(port.get_output_tensor(0).to_string())), [&] {
        return make_tensor(port, in_turn(shapes[i], turn), in_turn(files[i], turn), random);
      });
      sets[turn].tensors.push_back(tensor);
      if (batch || !layout::has_batch(port.get_layout())) continue;
      batch = PartialShape(tensor.get_shape())[layout::batch_idx(port.get_layout())].get_length();
    }
    sets[turn].frames = batch.value_or(1);
  }
  return sets;
}

}  // namespace tannin::tools::benchmark
