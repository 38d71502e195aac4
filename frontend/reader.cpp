#include "frontend/reader.hpp"

#include <algorithm>

#include "frontend/format.hpp"
#include "frontend/onnx/reader.hpp"
#include "frontend/openvino/reader.hpp"
#include "system/error.hpp"

namespace tannin::frontend {
namespace {

/// `file` holds `content`, or is null for a model in memory.
ir::Graph read(std::string_view content, const std::shared_ptr<const system::File>& file,
               const openvino::WeightsSource& weights, const ReadOptions& options) {
  const auto name = [&] { return file ? file->path().string() : "The model in memory"; };
  return with_context(name, [&] {
    return format_of(content) == Format::onnx ? onnx::read(content, file) : openvino::read(content, weights, options);
  });
}

}  // namespace

ir::Graph read_model(const std::filesystem::path& model, const std::filesystem::path& weights,
                     const ReadOptions& options) {
  refuse_foreign_folder(model);
  const auto file = std::make_shared<const system::File>(model);
  const system::Mapping mapping(*file);
  return read(mapping.content(), file, weights.empty() ? weights_beside(model) : weights, options);
}

ir::Graph read_model_from_memory(std::string_view model, const Tensor& weights, const ReadOptions& options) {
  if (!weights) return read(model, nullptr, openvino::Bytes(), options);
  const auto copy = [&](size_t offset, std::span<std::byte> destination) {
    std::copy_n(static_cast<const std::byte*>(weights.data()) + offset, destination.size(), destination.begin());
  };
  return read(model, nullptr, openvino::Bytes{weights.get_byte_size(), copy}, options);
}

}  // namespace tannin::frontend
