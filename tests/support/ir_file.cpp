#include "tests/support/ir_file.hpp"

#include "frontend/reader.hpp"
#include "system/error.hpp"

namespace tannin::test {
namespace {

std::string type_and_shape(element::Type type, const PartialShape& shape) {
  const std::string text = shape.to_string();
  return fmt::format(R"(element_type="{}" shape="{}")", type, text.substr(1, text.size() - 2));
}

}  // namespace

IrFile::Port IrFile::parameter(element::Type type, const PartialShape& shape) {
  return layer("Parameter", 1, {}, fmt::format("<data {}/>", type_and_shape(type, shape)))[0];
}

IrFile::Port IrFile::constant(const Tensor& tensor) {
  const std::string data =
      fmt::format(R"(<data {} offset="{}" size="{}"/>)", type_and_shape(tensor.get_element_type(), tensor.get_shape()),
                  bin_.size(), tensor.get_byte_size());
  bin_.append(static_cast<const char*>(tensor.data()), tensor.get_byte_size());
  return layer("Const", 1, {}, data)[0];
}

std::vector<IrFile::Port> IrFile::layer(const std::string& type, int opset, const std::vector<Port>& inputs,
                                        const std::string& xml, int outputs) {
  const int id = count_++;
  int port = 0;
  layers_ +=
      fmt::format(R"(<layer id="{0}" name="{1}{0}" type="{1}" version="opset{2}">{3}<input>)", id, type, opset, xml);
  for (const Port input : inputs) {
    edges_ += fmt::format(R"(<edge from-layer="{}" from-port="{}" to-layer="{}" to-port="{}"/>)", input.layer, input.id,
                          id, port);
    layers_ += fmt::format(R"(<port id="{}"/>)", port++);
  }
  layers_ += "</input><output>";
  std::vector<Port> ports;
  for (int i = 0; i < outputs; ++i) {
    ports.push_back({id, port});
    layers_ += fmt::format(R"(<port id="{}"/>)", port++);
  }
  layers_ += "</output></layer>\n";
  return ports;
}

std::string IrFile::xml(int version) const {
  return fmt::format("<net name=\"test\" version=\"{}\">\n<layers>\n{}</layers>\n<edges>{}</edges>\n</net>\n", version,
                     layers_, edges_);
}

ir::Graph IrFile::read() const {
  return frontend::read_model_from_memory(xml(), Tensor(element::u8, {bin_.size()}, bin_.data()));
}

}  // namespace tannin::test
