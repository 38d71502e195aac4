#include "tannin/core.hpp"
#include "tannin/printable.hpp"
#include "tools/kit/failure.hpp"
#include "tools/kit/files.hpp"
#include "tools/kit/npy.hpp"
#include "tools/tannin/commands.hpp"
#include "tools/tannin/input_files.hpp"

namespace tannin::tools {
namespace {

struct RunOptions {
  std::string model;
  std::string device = "CPU";
  std::vector<std::string> inputs;
  std::string folder;
  std::vector<std::string> properties;
};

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
