#include <filesystem>
#include <fstream>
#include <set>

#include "program.hpp"

namespace {

template <typename Ports>
void show_ports(const std::string& label, const Ports& ports) {
  for (const auto& port : ports) {
    std::string names;
    for (const std::string& name : std::set(port.get_names().begin(), port.get_names().end())) names += name + ";";
    show(label, names, port.get_any_name(), port.get_element_type(), port.get_partial_shape(), port.get_index(),
         port.get_node()->get_type_name());
  }
}

void try_ports(ov::Core& core) {
  const std::shared_ptr<ov::Model> model = core.read_model(path_of("pair"));
  show_ports("Input", model->inputs());
  show_ports("Output", model->outputs());
  const ov::Output port = model->input("x");
  show("Names", model->get_friendly_name(), port.get_node()->get_friendly_name(),
       model->get_results()[1]->get_friendly_name(), model->get_rt_info<std::string>("author", "name"));
  show("No such port", outcome([&] { model->input(); }), outcome([&] { model->input("z"); }));
  for (const auto& layer : model->get_ordered_ops()) {
    if (layer->get_friendly_name() != "relu") continue;
    show("Layer", layer->get_type_name(), layer->get_input_size(), layer->input_value(0).get_any_name(),
         layer->output(0).get_shape());
  }
  show("Before a result", model->get_results()[1]->input_value(0).get_node()->get_friendly_name());

  const ov::CompiledModel compiled = core.compile_model(model, "CPU");
  const std::shared_ptr<ov::Model> clone = model->clone();
  model->reshape({{"a", {-1, 3}}, {"b", {ov::Dimension(1, 8), 3}}});
  show("Reshaped", port.get_partial_shape(), model->is_dynamic(), outcome([&] { port.get_shape(); }));
  show("Left alone", clone->input(0).get_shape(), compiled.input(0).get_shape(),
       ov::Tensor(clone->input(0)).get_shape());
  const ov::Output<ov::Node> added = clone->add_output("sum");
  show("Added", added.get_any_name(), clone->outputs().size());
  show("Placed", core.query_model(clone, "CPU").at("add"));
  size_t inputs = 0;
  const std::shared_ptr<const ov::Model> graph = compiled.get_runtime_model();
  for (const auto& layer : graph->get_ordered_ops()) inputs += layer->get_rt_info().count("layerType");
  show("Runtime model", inputs == graph->get_ops().size(), graph->inputs().size());

  const std::shared_ptr<ov::Model> old = core.read_model(path_of("version_10"));
  show_ports("Version 10 input", old->inputs());
  show_ports("Version 10 output", old->outputs());
}

void try_batches(ov::Core& core) {
  const std::shared_ptr<ov::Model> model = core.read_model(path_of("picture"));
  show("No layout", ov::layout::get_layout(model->input()).to_string(), outcome([&] { ov::set_batch(model, 2); }));
  model->get_parameters()[0]->set_layout("NCHW");
  ov::set_batch(model, 2);
  show("Batch", ov::get_batch(model), model->output().get_shape());
  ov::InferRequest request = core.compile_model(model, "CPU").create_infer_request();
  request.set_input_tensors({ramp({1, 3, 4, 4}), ramp({1, 3, 4, 4}, 100)});
  request.infer();
  show("Joined", request.get_output_tensor().data<float>()[47], request.get_output_tensor().data<float>()[49]);
  model->output().get_tensor().set_names({});
  show("No name", outcome([&] { model->output().get_any_name(); }));
}

std::string contents_of(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

void try_files(ov::Core& core) {
  // OpenVINO makes requests only from a model that is not const.
  const auto answer = [](auto&& compiled) {
    ov::InferRequest request = compiled.create_infer_request();
    request.set_input_tensor(ramp({1, 1, 28, 28}, 0, 9));
    request.infer();
    const float* scores = request.get_output_tensor().data<float>();
    return std::max_element(scores, scores + 10) - scores;
  };
  const std::string digits = PROJECT_FOLDER "/samples/digits/model";
  std::string weights = contents_of(digits + ".bin");
  const std::shared_ptr<ov::Model> model =
      core.read_model(contents_of(digits + ".xml"), ov::Tensor(ov::element::u8, {weights.size()}, weights.data()));
  ov::CompiledModel compiled = core.compile_model(model, "CPU");
  std::stringstream blob;
  compiled.export_model(blob);
  show("From memory, and imported", answer(compiled), answer(core.import_model(blob, "CPU")));
  ov::save_model(model, "half.xml");
  ov::serialize(model, "whole.xml", "whole.bin");
  show("Saved", answer(core.compile_model("half.xml", "CPU")), answer(core.compile_model("whole.xml", "CPU")),
       std::filesystem::file_size("half.bin") < std::filesystem::file_size("whole.bin") * 2 / 3);
  show("No such file", outcome([&] { core.read_model("absent.xml"); }));
}

}  // namespace

void try_models(ov::Core& core) {
  try_ports(core);
  try_batches(core);
  try_files(core);
}
