#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "tannin/comparison.hpp"
#include "tannin/printable.hpp"
#include "tools/kit/failure.hpp"
#include "tools/kit/files.hpp"
#include "tools/tannin/commands.hpp"
#include "tools/tannin/input_files.hpp"
#include "tools/tannin/npz.hpp"

namespace tannin::tools {
namespace {

using analysis::ComparisonReport;
using analysis::Configuration;
using analysis::PrecisionChoice;

struct Side {
  std::string model;
  std::string device = "CPU";
  std::vector<std::string> properties;

  bool operator==(const Side&) const = default;

  std::string text() const {
    return fmt::format("{} on {}{}{}", model, device, properties.empty() ? "" : " with ", fmt::join(properties, " "));
  }

  Configuration open(const Core& core) const {
    const AnyMap map = parse_properties(properties);
    return {core.read_model(model, {}, map), device, map};
  }
};

struct CompareOptions {
  Side candidate;
  Side baseline;
  std::vector<std::string> inputs;
  double tolerance = 1e-3;
  bool shows_all = false;
  std::string json;
  std::string html;
  /// Negative for no search.
  double max_error = -1;
  std::string save;
};

/// A terminal gets one line that is rewritten, and a log a line for each stage.
class ProgressLine {
 public:
  void operator()(const std::string& stage, size_t done, size_t total) {
    if (isatty(STDERR_FILENO) != 0) {
      fmt::print(stderr, "\r\x1b[K{}{}\r", stage, done > 0 ? fmt::format(": {} of {}", done, total) : "");
    } else if (std::exchange(stage_, stage) != stage) {
      fmt::print(stderr, "{}\n", stage);
    }
  }
  ~ProgressLine() {
    if (isatty(STDERR_FILENO) != 0) std::fputs("\x1b[K", stderr);
  }

 private:
  std::string stage_;
};

TensorVector inputs_in(const Npz& archive, const Model& model) {
  TensorVector inputs;
  for (const auto& port : model.inputs()) {
    Tensor& tensor = inputs.emplace_back();
    for (const std::string& name : port.get_names()) tensor = tensor ? tensor : archive.find(name);
    if (!tensor)
      refuse("The .npz file has no array for the input {}. Add it, or give all inputs with -i.",
             printable(port.get_tensor().to_string()));
  }
  return inputs;
}

ComparisonReport compared(const CompareOptions& options) {
  const Core core;
  const Configuration candidate = options.candidate.open(core);
  ProgressLine progress;
  Side baseline = options.baseline;
  if (baseline.model.ends_with(".npz")) {
    const Npz archive(baseline.model);
    const TensorVector inputs =
        options.inputs.empty() ? inputs_in(archive, *candidate.model) : read_inputs(*candidate.model, options.inputs);
    return {fmt::format("{}, which has {} arrays", baseline.model, archive.size()), options.candidate.text(),
            options.tolerance,
            compare(core, std::bind_front(&Npz::find, &archive), candidate, inputs, std::ref(progress))};
  }
  if (baseline.model.empty()) baseline.model = options.candidate.model;
  if (baseline == options.candidate) {
    refuse(
        "Both sides are {}. Name another device with -d, other properties with -p, or another model or an .npz file "
        "with --baseline.",
        baseline.text());
  }
  const TensorVector inputs = read_inputs(*candidate.model, options.inputs);
  return {baseline.text(), options.candidate.text(), options.tolerance,
          compare(core, baseline.open(core), candidate, inputs, std::ref(progress))};
}

void report_comparison(const CompareOptions& options) {
  const ComparisonReport report = compared(options);
  fmt::print("{}", report.table(options.shows_all));
  if (!options.json.empty()) write_file(options.json, {report.json()});
  if (!options.html.empty()) write_file(options.html, {report.html()});
  if (!report.comparison.holds(options.tolerance)) throw Shortfall();
}

void search(const CompareOptions& options) {
  if (options.baseline != Side() || !options.json.empty() || !options.html.empty())
    refuse(
        "--max-error compares with the same model in f32, and writes no report. Leave out the baseline's options, "
        "--json and --html.");
  if (!options.save.empty() && !options.save.ends_with(".xml")) refuse("--save needs a name that ends in .xml.");
  const Core core;
  const Configuration configuration = options.candidate.open(core);
  const TensorVector inputs = read_inputs(*configuration.model, options.inputs);
  const PrecisionChoice choice = choose_precision(core, configuration, inputs, options.max_error, ProgressLine());
  fmt::print("Keep {} of {} layers in f32{}\n", choice.kept.size(), choice.layer_count,
             choice.kept.empty() ? "." : ":");
  for (const std::string& layer : choice.kept) fmt::print("  {}\n", printable(layer));
  fmt::print("\n                  Error   Time (ms)\n");
  for (const auto& [name, outcome] :
       {std::pair("All in f32", choice.wide), {"As given", choice.narrow}, {"Those kept", choice.chosen}})
    fmt::print("{:<12}  {:>9.1e}  {:>10.2f}\n", name, outcome.error, outcome.seconds * 1000);
  if (options.save.empty()) return;
  const std::shared_ptr<Model> marked = configuration.model->clone();
  analysis::keep_in_f32(*marked, choice.kept);
  save_model(marked, options.save, false);
  fmt::print("\nWrote {} and its .bin. Run it with the same properties.\n", options.save);
}

}  // namespace

std::function<void()> declare_compare(const Command& command) {
  const auto options = std::make_shared<CompareOptions>();
  command.required("-m,--model", options->candidate.model, "The model to check: an .xml or .onnx file.");
  command.option("-d,--device", options->candidate.device, "The device to check it on.");
  command.option("-p,--property", options->candidate.properties, "The properties to check it with, as KEY=VALUE.");
  command.option("-i,--inputs", options->inputs, "One .npy file for each input, in the model's order.");
  command.option("-b,--baseline", options->baseline.model,
                 "Another version of the model, or an .npz file of named tensors.");
  command.option("--baseline-device", options->baseline.device,
                 "The baseline's device. REFERENCE runs the model as it is written.");
  command.option("--baseline-property", options->baseline.properties, "The baseline's properties, as KEY=VALUE.");
  command.option("-t,--tolerance", options->tolerance, 1e9,
                 "The largest relative error of an output, or of a layer by itself.");
  command.flag("--all", options->shows_all, "List every layer, and not only the ten that matter most.");
  command.option("--json", options->json, "Write every layer to this JSON file.");
  command.option("--html", options->html, "Write every layer, and a plot, to this page.");
  command.option("--max-error", options->max_error, 1e9,
                 "Find layers to keep in f32, so that the outputs stay within this error.");
  command.option("--save", options->save, "With --max-error: write the model with those layers marked to this .xml.");
  return [options] {
    if (options->max_error < 0 && !options->save.empty()) refuse("--save needs --max-error.");
    options->max_error >= 0 ? search(*options) : report_comparison(*options);
  };
}

}  // namespace tannin::tools
