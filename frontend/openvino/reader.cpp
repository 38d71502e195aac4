#include "frontend/openvino/reader.hpp"

#include <algorithm>

#include "frontend/assembly.hpp"
#include "frontend/numbers.hpp"
#include "frontend/openvino/attributes.hpp"
#include "frontend/openvino/translation.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::frontend::openvino {
namespace {

/// The tree takes a few times the text's size in memory.
constexpr size_t max_xml_bytes = size_t{1} << 30;

void parse(pugi::xml_document& document, std::string_view xml) {
  require(xml.size() <= max_xml_bytes, "It holds {} bytes of XML; the limit is 1 GiB.", with_commas(xml.size()));
  const pugi::xml_parse_result result =
      document.load_buffer(xml.data(), xml.size(), pugi::parse_escapes | pugi::parse_cdata | pugi::parse_embed_pcdata);
  if (result) return;
  const std::string_view before = xml.substr(0, result.offset);
  const bool is_at_end = !trimmed(xml.substr(before.size())).contains('\n');
  fail("The XML is broken on line {}: {}.{}", std::ranges::count(before, '\n') + 1, lower_case(result.description()),
       is_at_end ? " That is its last line, so the file may have been cut short." : "");
}

int version_of(pugi::xml_node net) {
  require(lower_case(net.name()) == "net", "This XML is no OpenVINO IR: its root is <{:.80}>, not <net>.", net.name());
  const int64_t version = integer_attribute(net, "version");
  require(
      version >= 10,
      "This is IR version {}, from OpenVINO 2019 or earlier; Tannin reads versions 10 and 11. Convert the original "
      "model again with `ovc MODEL`, from `pip install openvino`, or export it as ONNX. An Open Model Zoo model can "
      "be downloaded again in a current version.",
      version);
  require(version <= 11, "This is IR version {}; Tannin reads versions 10 and 11. Export the model as ONNX instead.",
          version);
  return static_cast<int>(version);
}

void check_ops(const Network& network) {
  UnsupportedOps unsupported;
  network.for_each_layer([&](const Layer& layer, bool is_needed) {
    if (layer.op != nullptr || !is_needed) return;
    unsupported.add(fmt::format("{} ({})", layer.xml.attribute("type").value(),
                                layer.xml.attribute("version").as_string("no version")),
                    layer.name);
  });
  unsupported.throw_if_any();
}

/// Programs for version 10 know its ports by their layers' names, and its outputs as i32 or f32.
void apply_version_10_rules(ir::Graph& graph, const Network& network) {
  for (ir::Node* parameter : graph.parameters) add_name(parameter->output(), parameter->name);
  auto result = graph.results.begin();
  for (const Layer& layer : network.layers) {
    if (!layer.is("Result")) continue;
    ir::Node& node = **result++;
    const Source source = layer.sources[0];
    const Layer& producer = network.layers[source.layer];
    const ir::Value value = node.inputs[0];
    const element::Type type = value.fact().type;
    const element::Type port_type = type.is_integral_number() && type.bitwidth() >= 32 ? element::i32 : element::f32;
    if (type != port_type) {
      const ir::Value converted = graph.add("Convert", {value}, {{"destination_type", port_type}});
      converted.node->name = node.name + "/Convert";
      graph.set_input(node, 0, converted);
      node.outputs[0].fact = converted.fact();
    }
    add_name(node.output(),
             producer.outputs.size() == 1 ? producer.name : fmt::format("{}.{}", producer.name, source.output));
  }
}

}  // namespace

ir::Graph read(std::string_view xml, const WeightsSource& weights_source, const ReadOptions& options) {
  pugi::xml_document document;
  parse(document, xml);
  const pugi::xml_node net = document.document_element();
  const int version = version_of(net);
  const Network network(net);
  check_ops(network);
  const Weights weights(network, weights_source, options);

  ir::Graph graph = translate(network, {weights, version == 10});
  require(!graph.results.empty(), "It has no Result layer, so the model has no output.");
  if (version == 10) apply_version_10_rules(graph, network);
  graph.name = net.attribute("name").value();
  for (const char* section : {"meta_data", "rt_info"}) read_notes(net.child(section), graph.notes);
  read_notes(net.child("framework_meta"), graph.notes, "framework/");
  read_notes(net.child("quantization_parameters"), graph.notes, "optimization/");
  graph.sort();
  return graph;
}

}  // namespace tannin::frontend::openvino
