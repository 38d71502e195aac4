#pragma once

// Writes small ONNX models.

#include <protozero/pbf_writer.hpp>

#include <string>
#include <vector>

namespace tannin::test::onnx {

using Names = std::vector<std::string>;

// A message is its fields, joined. The tags are those of onnx.proto.
inline std::string field(int tag, const std::string& bytes) {
  std::string message;
  protozero::pbf_writer(message).add_string(tag, bytes);
  return message;
}

inline std::string number(int tag, int64_t value) {
  std::string message;
  protozero::pbf_writer(message).add_int64(tag, value);
  return message;
}

inline std::string fields(int tag, const Names& texts) {
  std::string message;
  for (const std::string& text : texts) message += field(tag, text);
  return message;
}

inline std::string node(const std::string& op, const Names& inputs, const Names& outputs,
                        const std::string& more = "") {
  return fields(1, inputs) + fields(2, outputs) + field(4, op) + more;
}

inline std::string attribute(const std::string& name, const std::string& value) {
  return field(5, field(1, name) + value);
}

/// Of f32. A size of -1 is unknown.
inline std::string input(const std::string& name, const std::vector<int64_t>& sizes = {-1, 2}) {
  std::string shape;
  for (const int64_t size : sizes) shape += field(1, size < 0 ? field(2, "batch") : number(1, size));
  return field(11, field(1, name) + field(2, field(1, number(1, 1) + field(2, shape))));
}

/// From x to y.
inline std::string model(const Names& nodes, const std::string& more_graph = "", const std::string& more = "",
                         int opset = 20, const std::vector<int64_t>& sizes = {-1, 2}) {
  const std::string graph = fields(1, nodes) + input("x", sizes) + field(12, field(1, "y")) + more_graph;
  return number(1, 9) + field(7, graph) + field(8, number(2, opset)) + more;
}

inline std::string bytes_of(const std::vector<float>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

/// b = name(a), in the domain "mine".
inline std::string function(const std::string& name, const Names& nodes) {
  return field(25, field(1, name) + field(4, "a") + field(5, "b") + fields(7, nodes) + field(10, "mine"));
}

}  // namespace tannin::test::onnx
