#pragma once

#include <filesystem>

#include "tannin/tensor.hpp"

namespace tannin::tools {

/// Reads a NumPy file of numbers or booleans, in either byte order and either order of axes.
Tensor read_npy(const std::filesystem::path& path);
/// The same from a stream of so many bytes.
Tensor read_npy(std::istream& file, size_t bytes);
/// NumPy has no bf16, so that is written as f32, which holds it exactly.
void write_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace tannin::tools
