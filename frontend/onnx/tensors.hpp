#pragma once

#include <filesystem>
#include <map>

#include "frontend/onnx/messages.hpp"
#include "ir/constant.hpp"

namespace tannin::frontend::onnx {

/// The type that a TensorProto.DataType stands for. Throws if Tannin has none.
element::Type type_of(int64_t code);

/// Finds the elements of a model's tensors, in the model or in files beside it.
class Tensors {
 public:
  /// `file` holds `content`, or is null for a model in memory.
  Tensors(std::string_view content, std::shared_ptr<const system::File> file)
      : content_(content), file_(std::move(file)) {}

  ir::Constant constant(const TensorMessage& tensor);

 private:
  ir::Constant read(const TensorMessage& tensor);
  ir::Constant read_external(const TensorMessage& tensor, element::Type type, size_t bytes);
  std::shared_ptr<const system::File> open(std::string_view location) const;

  std::string_view content_;
  std::shared_ptr<const system::File> file_;
  /// A model may have a file for each tensor, so only those that hold a large one stay open.
  std::map<std::string_view, std::weak_ptr<const system::File>> external_files_;
};

}  // namespace tannin::frontend::onnx
