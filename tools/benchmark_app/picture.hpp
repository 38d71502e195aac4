#pragma once

#include <filesystem>

#include "tannin/layout.hpp"
#include "tannin/tensor.hpp"

namespace tannin::tools::benchmark {

/// A PNG, JPEG or BMP file as a tensor, in grey or BGR from 0 to 255, once for each item of the batch. It is sampled at
/// the nearest pixels to fit the shape; a dynamic height or width is the picture's own, and any other dynamic size 1.
Tensor read_picture(const std::filesystem::path& path, element::Type type, PartialShape shape, const Layout& layout);

}  // namespace tannin::tools::benchmark
