#pragma once

#include <string>
#include <vector>

#include "ir/graph.hpp"

namespace tannin::test {

/// Writes a small OpenVINO IR, layer by layer. A layer is named after its type and id, and its ports give no shapes.
class IrFile {
 public:
  struct Port {
    int layer;
    int id;
  };

  Port parameter(element::Type type, const PartialShape& shape);
  Port constant(const Tensor& tensor);
  /// `xml` stands inside the layer's element.
  std::vector<Port> layer(const std::string& type, int opset, const std::vector<Port>& inputs,
                          const std::string& xml = "", int outputs = 1);
  void result(Port port) { layer("Result", 1, {port}, "", 0); }

  std::string xml(int version = 11) const;
  const std::string& bin() const { return bin_; }
  ir::Graph read() const;

 private:
  int count_ = 0;
  std::string layers_;
  std::string edges_;
  std::string bin_;
};

}  // namespace tannin::test
