#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace tannin::frontend {

enum class Format { openvino, onnx };

/// Knows a model by its content. Anything else throws, saying what it seems to be and how to convert it.
Format format_of(std::string_view content);

/// What a download leaves in place of a file (nothing, a Git LFS pointer, a web page), as a sentence with the remedy.
/// `start` is the file's first `placeholder_bytes`.
std::optional<std::string> describe_placeholder(std::string_view start);
constexpr size_t placeholder_bytes = 64;

}  // namespace tannin::frontend
