#include "tools/benchmark_app/picture.hpp"

#include <stb/stb_image.h>

#include "tools/kit/failure.hpp"
#include "tools/kit/files.hpp"

namespace tannin::tools::benchmark {

Tensor read_picture(const std::filesystem::path& path, element::Type type, PartialShape shape, const Layout& layout) {
  open_file(path);
  if (stbi_info(path.c_str(), nullptr, nullptr, nullptr) == 0) {
    refuse("{} is no .npy or .bin file, and no picture either.", path.string());
  }
  if (!layout::has_height(layout) || !layout::has_width(layout) || !layout::has_channels(layout)) {
    refuse("A picture needs a layout with H, W and C, not {}. Give one with -layout.", layout.to_string());
  }
  if (type != element::u8 && type != element::f32) refuse("A picture needs u8 or f32. Choose one with -ip.");
  Dimension& channels = shape[layout::channels_idx(layout)];
  if (channels.is_dynamic()) channels = 3;
  if (channels != 1 && channels != 3) refuse("A picture has 1 or 3 channels, not {}.", channels.to_string());
  const auto depth = static_cast<int>(channels.get_length());
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(stbi_load(path.c_str(), &width, &height, nullptr, depth),
                                                         stbi_image_free);
  if (!pixels) refuse("Cannot read the picture {}: {}.", path.string(), stbi_failure_reason());

  const std::vector<std::string> names = layout.names_for_rank(shape.size());
  for (int axis = 0; axis < std::ssize(names); ++axis) {
    if (shape[axis].is_dynamic()) shape[axis] = names[axis] == "H" ? height : (names[axis] == "W" ? width : 1);
  }
  const Tensor tensor(type, shape.to_shape());
  const Strides strides = tensor.get_strides();
  // For element i, its position along an axis, scaled to a picture axis of `size`.
  const auto sampler = [&](int64_t index, size_t size) {
    const size_t axis = (index + names.size()) % names.size();
    return [size, stride = strides[axis] / type.size(), length = tensor.get_shape()[axis]](size_t i) {
      return i / stride % length * size / length;
    };
  };
  const auto row = sampler(layout::height_idx(layout), height);
  const auto column = sampler(layout::width_idx(layout), width);
  const auto channel = sampler(layout::channels_idx(layout), depth);
  for (size_t i = 0, count = tensor.get_size(); i < count; ++i) {
    const uint8_t value = pixels.get()[(row(i) * width + column(i)) * depth + depth - 1 - channel(i)];
    if (type == element::u8) tensor.data<uint8_t>()[i] = value;
    if (type == element::f32) tensor.data<float>()[i] = value;
  }
  return tensor;
}

}  // namespace tannin::tools::benchmark
