#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "system/file.hpp"

namespace tannin::frontend {

enum class Format { openvino, onnx };

/// What an .xml starts with while `write_model` replaces it and its .bin. The rest says how to complete that.
constexpr std::string_view interrupted_save = "Saving this model was interrupted.";

/// The .bin of the same name, or the .BIN if only that exists.
std::filesystem::path weights_beside(const std::filesystem::path& xml);

/// Knows a model by its content. Anything else throws, saying what it seems to be and how to convert it.
Format format_of(std::string_view content);

/// The same for a model that is a folder.
void refuse_foreign_folder(const std::filesystem::path& model);

/// What a download leaves in place of a file (nothing, a Git LFS pointer, a web page), as a sentence with the remedy.
std::optional<std::string> describe_placeholder(const system::File& file);

}  // namespace tannin::frontend
