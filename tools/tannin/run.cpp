#include "tannin/core.hpp"
#include "tools/kit/failure.hpp"
#include "tools/kit/files.hpp"
#include "tools/kit/npy.hpp"
#include "tools/kit/text.hpp"
#include "tools/tannin/commands.hpp"

namespace tannin::tools {
namespace {

struct RunOptions {
  std::string model;
  std::string device = "CPU";
  std::vector<std::string> inputs;
  std::string folder;
  std::vector<std::string> properties;
};

/// Checks the files against the model, since a mistake should not have to wait for it to compile.
TensorVector read_inputs(const Model& model, const std::vector<std::string>& files) {
  const auto ports = model.inputs();
  if (files.size() != ports.size()) {
    std::string list;
    for (const auto& port : ports) list += "\n  " + printable(port.get_tensor().to_string());
    refuse("-i names {} file(s), but the model needs one for each of its {} input(s), in this order:{}", files.size(),
           ports.size(), list);
  }
  TensorVector tensors;
  for (size_t i = 0; i < files.size(); ++i) {
    const Tensor& tensor = tensors.emplace_back(read_npy(files[i]));
    if (tensor.get_element_type() != ports[i].get_element_type() ||
        !ports[i].get_partial_shape().compatible(tensor.get_shape())) {
      refuse("{} holds {}{}, but input {} is {}. Save it with that type and shape.", files[i],
             tensor.get_element_type().to_string(), tensor.get_shape().to_string(), i,
             printable(ports[i].get_tensor().to_string()));
    }
  }
  return tensors;
}

void run(const RunOptions& options) {
  const AnyMap properties = parse_properties(options.properties);
  const Core core;
  const std::shared_ptr<Model> model = core.read_model(options.model, {}, properties);
  const TensorVector inputs = read_inputs(*model, options.inputs);
  InferRequest request = core.compile_model(model, options.device, properties).create_infer_request();
  for (size_t i = 0; i < inputs.size(); ++i) request.set_input_tensor(i, inputs[i]);
  request.infer();

  make_folder(options.folder);
  for (size_t i = 0; i < model->get_output_size(); ++i) {
    const Tensor output = request.get_output_tensor(i);
    const auto path = std::filesystem::path(options.folder) / fmt::format("out_{}.npy", i);
    write_npy(path, output);
    const descriptor::Tensor summary(model->output(i).get_names(), output.get_element_type(), output.get_shape());
    fmt::print("{}: {}\n", path.string(), printable(summary.to_string()));
  }
}

}  // namespace

std::function<void()> declare_run(const Command& command) {
  const auto options = std::make_shared<RunOptions>();
  command.required("-m,--model", options->model, "The model: an .xml or .onnx file.");
  command.option("-d,--device", options->device, "CPU, GPU, GPU.<n> or AUTO.");
  command.option("-i,--inputs", options->inputs, "One .npy file for each input, in the model's order.");
  command.required("-o,--output", options->folder, "The folder for out_0.npy, out_1.npy and so on.");
  command.option("-p,--property", options->properties, "Properties, as KEY=VALUE.");
  return [options] { run(*options); };
}

}  // namespace tannin::tools
