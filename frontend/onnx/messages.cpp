#include "frontend/onnx/messages.hpp"

#include <protozero/pbf_reader.hpp>

#include "frontend/assembly.hpp"
#include "system/error.hpp"

namespace tannin::frontend::onnx {
namespace {

using Wire = protozero::pbf_wire_type;

/// One field of a message. If it is not of the kind that its reader expects, it reads as zero or as empty.
struct Field {
  void append_to(ir::Ints& values) const {
    if (wire != Wire::length_delimited) values.push_back(number);
    for (const char *next = bytes.data(), *end = next + bytes.size(); next != end;) {
      values.push_back(static_cast<int64_t>(protozero::decode_varint(&next, end)));
    }
  }

  /// A fixed-width field holds its bytes just as a packed list does.
  void append_to(ir::Reals& values, element::Type type) const {
    const size_t count = bytes.size() / type.size();
    const ir::Reals added = ir::to_reals(copy_constant(type, {static_cast<int64_t>(count)}, bytes.data()).tensor());
    values.append_range(added);
  }

  uint32_t tag = 0;
  Wire wire = Wire::unknown;
  int64_t number = 0;
  std::string_view bytes;
};

std::vector<Field> fields_of(std::string_view message) {
  std::vector<Field> fields;
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    Field& field = fields.emplace_back(Field{reader.tag(), reader.wire_type()});
    if (field.wire == Wire::varint) {
      field.number = reader.get_int64();
    } else if (field.wire == Wire::length_delimited) {
      const protozero::data_view view = reader.get_view();
      field.bytes = {view.data(), view.size()};
    } else {
      field.bytes = {reader.data().data(), field.wire == Wire::fixed32 ? 4U : 8U};
      reader.skip();
    }
  }
  return fields;
}

/// The last field with that tag, or an empty one.
Field field_of(std::string_view message, uint32_t tag) {
  Field found;
  for (const Field& field : fields_of(message)) found = field.tag == tag ? field : found;
  return found;
}

std::string_view domain_of(const Field& field) { return field.bytes == "ai.onnx" ? "" : field.bytes; }

void add_entry(Entries& entries, std::string_view message) {
  entries[field_of(message, 1).bytes] = field_of(message, 2).bytes;
}

void add_opset(Opsets& opsets, std::string_view message) {
  opsets[domain_of(field_of(message, 1))] = field_of(message, 2).number;
}

TensorMessage parse_tensor(std::string_view message) {
  TensorMessage tensor;
  for (const Field& field : fields_of(message)) {
    switch (field.tag) {
      case 1: field.append_to(tensor.sizes); break;
      case 2: tensor.type = field.number; break;
      case 4: field.append_to(tensor.reals, element::f32); break;
      case 5:
      case 7:
      case 11: field.append_to(tensor.ints); break;
      case 8: tensor.name = field.bytes; break;
      case 9: tensor.raw = field.bytes; break;
      case 10: field.append_to(tensor.reals, element::f64); break;
      case 13: add_entry(tensor.external, field.bytes); break;
      default: break;
    }
  }
  return tensor;
}

// A size that has a name, no value or a negative one is unknown. An optional input must be given.
PortMessage parse_port(std::string_view message) {
  std::string_view type = field_of(message, 2).bytes;
  if (const Field optional = field_of(type, 9); optional.tag != 0) type = field_of(optional.bytes, 1).bytes;
  const std::string_view tensor = field_of(type, 1).bytes;
  PortMessage port{field_of(message, 1).bytes, field_of(tensor, 1).number};
  const Field shape = field_of(tensor, 2);
  if (shape.tag != 0) port.shape = PartialShape();
  for (const Field& dim : fields_of(shape.bytes)) {
    const Field size = field_of(dim.bytes, 1);
    port.shape.push_back(size.tag != 0 && size.number >= 0 ? Dimension(size.number) : Dimension::dynamic());
  }
  return port;
}

GraphMessage parse_graph(std::string_view message, int depth);

AttributeMessage parse_attribute(std::string_view message, int depth) {
  AttributeMessage attribute;
  for (const Field& field : fields_of(message)) {
    switch (field.tag) {
      case 1: attribute.name = field.bytes; break;
      case 2:
      case 7: field.append_to(attribute.reals, element::f32); break;
      case 3:
      case 8: field.append_to(attribute.ints); break;
      case 4:
      case 9: attribute.texts.push_back(field.bytes); break;
      case 5: attribute.tensor = parse_tensor(field.bytes); break;
      case 6: attribute.graph = std::make_shared<GraphMessage>(parse_graph(field.bytes, depth + 1)); break;
      case 21: attribute.reference = field.bytes; break;
      default: break;
    }
  }
  // A writer may leave out a single value that is zero or empty, and give only its kind.
  const int64_t kind = field_of(message, 20).number;
  if (kind == 1) attribute.reals.resize(1);
  if (kind == 2) attribute.ints.resize(1);
  if (kind == 3) attribute.texts.resize(1);
  return attribute;
}

NodeMessage parse_node(std::string_view message, int depth) {
  NodeMessage node;
  for (const Field& field : fields_of(message)) {
    switch (field.tag) {
      case 1: node.inputs.push_back(field.bytes); break;
      case 2: node.outputs.push_back(field.bytes); break;
      case 3: node.name = field.bytes; break;
      case 4: node.op = field.bytes; break;
      case 5: node.attributes.push_back(parse_attribute(field.bytes, depth)); break;
      case 7: node.domain = domain_of(field); break;
      case 8: node.overload = field.bytes; break;
      default: break;
    }
  }
  return node;
}

GraphMessage parse_graph(std::string_view message, int depth) {
  check_nesting(depth);
  GraphMessage graph;
  for (const Field& field : fields_of(message)) {
    switch (field.tag) {
      case 1: graph.nodes.push_back(parse_node(field.bytes, depth)); break;
      case 2: graph.name = field.bytes; break;
      case 5: graph.initializers.push_back(parse_tensor(field.bytes)); break;
      case 11: graph.inputs.push_back(parse_port(field.bytes)); break;
      case 12: graph.outputs.push_back(parse_port(field.bytes)); break;
      case 15: fail("It has sparse initializers, which Tannin does not read. Export it with dense ones.");
      default: break;
    }
  }
  return graph;
}

std::pair<FunctionName, FunctionMessage> parse_function(std::string_view message) {
  FunctionMessage function;
  std::string_view domain, overload;
  for (const Field& field : fields_of(message)) {
    switch (field.tag) {
      case 1: function.graph.name = field.bytes; break;
      case 4: function.graph.inputs.push_back({field.bytes}); break;
      case 5: function.graph.outputs.push_back({field.bytes}); break;
      case 7: function.graph.nodes.push_back(parse_node(field.bytes, 1)); break;
      case 9: add_opset(function.opsets, field.bytes); break;
      case 10: domain = domain_of(field); break;
      case 11: function.defaults.push_back(parse_attribute(field.bytes, 1)); break;
      case 13: overload = field.bytes; break;
      default: break;
    }
  }
  const FunctionName key{domain, function.graph.name, overload};
  return {key, std::move(function)};
}

}  // namespace

ModelMessage parse_model(std::string_view bytes) {
  ModelMessage model;
  try {
    for (const Field& field : fields_of(bytes)) {
      switch (field.tag) {
        case 7: model.graph = parse_graph(field.bytes, 0); break;
        case 8: add_opset(model.opsets, field.bytes); break;
        case 14: add_entry(model.metadata, field.bytes); break;
        case 25: model.functions.insert(parse_function(field.bytes)); break;
        default: break;
      }
    }
  } catch (const protozero::exception& error) {
    fail("This ONNX model is damaged, or its download was cut short ({}). Fetch it again.", error.what());
  }
  return model;
}

}  // namespace tannin::frontend::onnx
