#pragma once

// The parts of onnx.proto that inference needs. Text and bytes point into the model's own bytes.

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/elements.hpp"

namespace tannin::frontend::onnx {

using Entries = std::map<std::string_view, std::string_view>;

struct TensorMessage {
  std::string_view name;
  int64_t type = 0;
  ir::Ints sizes;
  /// The elements are in one of these four.
  std::optional<std::string_view> raw;
  ir::Ints ints;
  ir::Reals reals;
  Entries external;
};

struct GraphMessage;

/// A single value is a list of one.
struct AttributeMessage {
  std::string_view name;
  /// Inside a function: the function's attribute that this one stands for.
  std::string_view reference;
  ir::Ints ints;
  ir::Reals reals;
  std::vector<std::string_view> texts;
  std::optional<TensorMessage> tensor;
  std::shared_ptr<const GraphMessage> graph;
};

struct NodeMessage {
  std::string_view name;
  /// Empty for the standard's.
  std::string_view domain;
  std::string_view op;
  std::string_view overload;
  /// An optional one that is left out has an empty name.
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<AttributeMessage> attributes;
};

struct PortMessage {
  std::string_view name;
  /// Zero for a sequence or map.
  int64_t type = 0;
  PartialShape shape = PartialShape::dynamic();
};

struct GraphMessage {
  std::string_view name;
  std::vector<NodeMessage> nodes;
  std::vector<TensorMessage> initializers;
  std::vector<PortMessage> inputs;
  std::vector<PortMessage> outputs;
};

/// The version of each domain.
using Opsets = std::map<std::string_view, int64_t>;

/// The domain, the op and the overload.
using FunctionName = std::array<std::string_view, 3>;

struct FunctionMessage {
  GraphMessage graph;
  std::vector<AttributeMessage> defaults;
  Opsets opsets;
};

struct ModelMessage {
  GraphMessage graph;
  Opsets opsets;
  std::map<FunctionName, FunctionMessage> functions;
  Entries metadata;
};

/// Throws if the bytes are damaged.
ModelMessage parse_model(std::string_view bytes);

}  // namespace tannin::frontend::onnx
