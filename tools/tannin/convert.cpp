#include "tannin/compression.hpp"
#include "tannin/core.hpp"
#include "tannin/printable.hpp"
#include "tools/kit/failure.hpp"
#include "tools/kit/inputs.hpp"
#include "tools/tannin/commands.hpp"

namespace tannin::tools {
namespace {

struct ConvertOptions {
  std::string model;
  std::string output;
  std::string shape;
  bool to_fp16 = false;
  bool to_int8 = false;
  bool to_int4 = false;
  int group_size = -1;
  std::vector<std::string> properties;
};

// Four bits are too few for the range of a whole row.
constexpr int usual_int4_group = 64;

std::vector<std::string> save(const std::shared_ptr<Model>& model, const ConvertOptions& options) {
  if (!options.to_int8 && !options.to_int4) return save_model(model, options.output, options.to_fp16);
  const int usual_group = options.to_int4 ? usual_int4_group : 0;
  const auto group_size = static_cast<size_t>(options.group_size < 0 ? usual_group : options.group_size);
  return save_model(model, options.output, WeightCompression{options.to_int4 ? 4 : 8, group_size});
}

void convert(const ConvertOptions& options) {
  if (options.to_int8 && options.to_int4) refuse("Choose one of --compress-to-int8 and --compress-to-int4.");
  if (options.group_size >= 0 && !options.to_int8 && !options.to_int4)
    refuse("--group-size needs --compress-to-int8 or --compress-to-int4.");
  const std::shared_ptr<Model> model = Core().read_model(options.model, {}, parse_properties(options.properties));
  at("--shape", [&] { apply_shapes(*model, options.shape); });
  for (const std::string& name : save(model, options)) {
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
  command.flag("--compress-to-fp16,--fp16", options->to_fp16,
               "Store weights as f16, and list the constants that stay f32.");
  command.flag("--compress-to-int8", options->to_int8, "Store weights as 8-bit integers with scales.");
  command.flag("--compress-to-int4", options->to_int4,
               "Store matrices as 4-bit integers with scales, and convolutions as 8-bit ones.");
  command.option("--group-size", options->group_size, 1 << 20,
                 "How many weights of a row share a scale; 0 for all. The default is 0 for int8, and 64 for int4.");
  command.option("-p,--property", options->properties, "Properties for reading, as KEY=VALUE.");
  return [options] { convert(*options); };
}

}  // namespace tannin::tools
