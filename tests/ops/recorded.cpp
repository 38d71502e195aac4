#include "tests/ops/recorded.hpp"

#include <fstream>
#include <sstream>

#include "frontend/numbers.hpp"
#include "frontend/reader.hpp"
#include "system/error.hpp"
#include "tests/support/ir_file.hpp"

namespace tannin::test {
namespace {

Tensor read_tensor(std::istream& words) {
  std::string type_name, shape;
  words >> type_name >> shape;
  const element::Type type(type_name);
  ir::Reals reals;
  ir::Ints ints;
  for (std::string word; words >> word;) {
    if (type.is_real()) {
      reals.push_back(frontend::parse_real(word));
    } else {
      ints.push_back(frontend::parse_integer(word));
    }
  }
  const ir::Ints sizes = frontend::parse_ints(shape);
  return type.is_real() ? ir::make_tensor(type, sizes, reals) : ir::make_tensor(type, sizes, ints);
}

ir::Graph onnx_graph(const std::string& bytes, bool is_dynamic) {
  ir::Graph graph = frontend::read_model_from_memory(bytes);
  for (ir::Node* parameter : graph.parameters) {
    if (is_dynamic) parameter->attributes.set("shape", PartialShape::dynamic(parameter->outputs[0].fact.rank()));
  }
  graph.infer();
  return graph;
}

std::vector<OpCase> read_cases() {
  const std::string path = PROJECT_FOLDER "/tests/ops/recorded.txt";
  std::ifstream file(path);
  require(file.is_open(), "{} cannot be opened.", path);
  std::vector<OpCase> cases;
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string role;
    words >> role;
    if (role == "ir" || role == "onnx") {
      OpCase& added = cases.emplace_back(OpCase{role == "onnx"});
      std::getline(words >> added.op >> added.opset >> std::ws, added.text);
    } else if (role == "output") {
      cases.back().outputs.push_back(read_tensor(words));
    } else {
      cases.back().inputs.push_back({read_tensor(words), role == "constant"});
    }
  }
  return cases;
}

}  // namespace

std::string OpCase::onnx_bytes() const {
  std::string bytes;
  for (size_t i = 0; i < text.size(); i += 2) bytes += static_cast<char>(std::stoi(text.substr(i, 2), nullptr, 16));
  return bytes;
}

ir::Graph OpCase::graph(bool is_dynamic) const {
  if (is_onnx) return onnx_graph(onnx_bytes(), is_dynamic);
  IrFile file;
  std::vector<IrFile::Port> ports;
  for (const auto& [tensor, is_constant] : inputs) {
    const PartialShape shape = is_dynamic ? PartialShape::dynamic(tensor.get_shape().size()) : tensor.get_shape();
    ports.push_back(is_constant ? file.constant(tensor) : file.parameter(tensor.get_element_type(), shape));
  }
  for (const IrFile::Port port : file.layer(op, opset, ports, text, outputs.size())) file.result(port);
  return file.read();
}

std::vector<Tensor> OpCase::arguments() const {
  std::vector<Tensor> tensors;
  for (const Input& input : inputs) {
    if (!input.is_constant) tensors.push_back(input.tensor);
  }
  return tensors;
}

const std::vector<OpCase>& op_cases() {
  static const std::vector<OpCase> cases = read_cases();
  return cases;
}

}  // namespace tannin::test
