#include <algorithm>

#include "tannin/analysis.hpp"
#include "tannin/core.hpp"
#include "tools/kit/failure.hpp"
#include "tools/kit/files.hpp"
#include "tools/kit/inputs.hpp"
#include "tools/tannin/commands.hpp"

namespace tannin::tools {
namespace {

struct InspectOptions {
  std::string model;
  std::string device;
  std::string shape;
  std::string page;
  std::vector<std::string> properties;
};

void inspect(const InspectOptions& options) {
  const AnyMap properties = parse_properties(options.properties);
  const std::shared_ptr<Model> model = Core().read_model(options.model, {}, properties);
  at("--shape", [&] { apply_shapes(*model, options.shape); });
  const analysis::Summary summary = analysis::inspect(model);
  fmt::print("{}", summary.to_string());
  if (!options.device.empty() || !options.page.empty()) {
    const analysis::MemoryPlan plan =
        analysis::plan_memory(model, options.device.empty() ? "CPU" : options.device, properties);
    fmt::print("\n{}", plan.to_string());
    if (!options.page.empty()) write_file(options.page, {analysis::to_html(summary, plan)});
  }
  if (std::ranges::any_of(summary.inputs, &PartialShape::is_dynamic, &analysis::Summary::Port::shape)) {
    fmt::print("\nThe inputs are dynamic. For the figures at one size, give it with --shape.\n");
  }
}

}  // namespace

std::function<void()> declare_inspect(const Command& command) {
  const auto options = std::make_shared<InspectOptions>();
  command.required("model,-m,--model", options->model, "The model to read.");
  command.option("-d,--device", options->device, "Also show the memory that it would take on this device.");
  command.option("--shape", options->shape, "Reshape the model first: [1,3,224,224], or a[1,128],b[1,128].");
  command.option("--html", options->page, "Draw the memory plan in this file. The device defaults to the CPU.");
  command.option("-p,--property", options->properties, "Properties for reading and compiling, as KEY=VALUE.");
  return [options] { inspect(*options); };
}

}  // namespace tannin::tools
