#include "tannin/core.hpp"
#include "tools/kit/failure.hpp"
#include "tools/kit/inputs.hpp"
#include "tools/kit/text.hpp"
#include "tools/tannin/commands.hpp"

namespace tannin::tools {
namespace {

struct ConvertOptions {
  std::string model;
  std::string output;
  std::string shape;
  bool compresses = false;
  std::vector<std::string> properties;
};

void convert(const ConvertOptions& options) {
  const std::shared_ptr<Model> model = Core().read_model(options.model, {}, parse_properties(options.properties));
  at("--shape", [&] { apply_shapes(*model, options.shape); });
  for (const std::string& name : save_model(model, options.output, options.compresses)) {
    fmt::print("Kept in f32: {}\n", printable(name));
  }
  fmt::print("Wrote {} and its .bin.\n", options.output);
}

}  // namespace

std::function<void()> declare_convert(const Command& command) {
  const auto options = std::make_shared<ConvertOptions>();
  command.required("-m,--model", options->model, "The model to read.");
  command.required("-o,--output", options->output, "The .xml file to write. The .bin goes beside it.");
  command.option("--shape", options->shape, "Reshape the model: [1,3,224,224], or a[1,?],b[1,1..8].");
  command.flag("--fp16", options->compresses, "Store weights as f16, and list the constants that stay f32.");
  command.option("-p,--property", options->properties, "Properties for reading, as KEY=VALUE.");
  return [options] { convert(*options); };
}

}  // namespace tannin::tools
