// What dynamic shapes cost, in time and in memory that is never given back. Inputs are ones.

#include <algorithm>
#include <random>
#include <set>

#include "tannin/core.hpp"
#include "tools/kit/command_line.hpp"
#include "tools/kit/failure.hpp"
#include "tools/kit/inputs.hpp"
#include "tools/kit/process.hpp"

namespace tannin::tools {
namespace {

struct Options {
  std::string model;
  std::string device = "CPU";
  std::string ranges;
  int multiple = 1;
  int seed = 1;
  int shapes = 0;
  int pairs = 0;
  int calls = 0;
  int cycles = 0;
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double time_of(InferRequest& request) {
  const Clock::time_point began = Clock::now();
  request.infer();
  return milliseconds_since(began);
}

Tensor ones(element::Type type, const Shape& shape) {
  Tensor tensor(type, shape);
  if (type == element::f32) {
    std::fill_n(tensor.data<float>(), tensor.get_size(), 1.0F);
  } else {
    std::fill_n(tensor.data<int64_t>(), tensor.get_size(), 1);
  }
  return tensor;
}

class Trials {
 public:
  explicit Trials(const Options& options)
      : options_(options), model_(core_.read_model(options.model)), random_(options.seed) {
    for (const auto& [input, text] : group_by_input(*model_, options.ranges)) ranges_.emplace_back("[" + text + "]");
    if (ranges_.size() != model_->inputs().size()) refuse("--ranges must give every input a shape.");
  }

  void compare_new_shapes() {
    InferRequest request = compile(model_).create_infer_request();
    bind(request, draw());
    request.infer();
    std::set<std::vector<Shape>> seen;
    std::vector<double> ratios;
    double firsts = 0, repeats = 0;
    for (int i = 0; i < options_.shapes; ++i) {
      if (!seen.insert(bind(request, draw())).second) continue;
      const double first = time_of(request);
      const double repeat = median({time_of(request), time_of(request), time_of(request)});
      ratios.push_back(first / repeat);
      firsts += first;
      repeats += repeat;
    }
    fmt::print("The first call at {} unseen shapes over a repeated one: median {:.3f}, in all {:.3f}\n", ratios.size(),
               median(ratios), firsts / repeats);
  }

  void compare_with_static() {
    const std::vector<Shape> shapes = draw();
    const std::shared_ptr<Model> fixed = model_->clone();
    std::map<size_t, PartialShape> by_input;
    for (const Shape& shape : shapes) by_input.emplace(by_input.size(), shape);
    fixed->reshape(by_input);
    InferRequest dynamic = compile(model_).create_infer_request();
    InferRequest constant = compile(fixed).create_infer_request();
    bind(dynamic, shapes);
    bind(constant, shapes);
    std::vector<double> ratios(options_.pairs);
    // Each runs twice in turn, so that it meets its own weights in the cache.
    for (double& ratio : ratios) {
      dynamic.infer();
      ratio = time_of(dynamic);
      constant.infer();
      ratio /= time_of(constant);
    }
    fmt::print("The dynamic model over its static form, at {}: {:.3f}\n", shapes[0].to_string(), median(ratios));
  }

  void watch_calls() {
    InferRequest request = compile(model_).create_infer_request();
    watch("calls", options_.calls, [&] {
      bind(request, draw());
      request.infer();
    });
  }

  void watch_cycles() {
    watch("cycles", options_.cycles, [&] {
      InferRequest request = compile(model_).create_infer_request();
      bind(request, draw());
      request.infer();
    });
  }

 private:
  CompiledModel compile(const std::shared_ptr<Model>& model) { return core_.compile_model(model, options_.device); }

  // Inputs with the same range on an axis get the same size there.
  std::vector<Shape> draw() {
    const auto seed = random_();
    std::vector<Shape> shapes;
    for (const PartialShape& range : ranges_) {
      std::mt19937 random(seed);
      Shape& shape = shapes.emplace_back();
      for (const Dimension& sizes : range) {
        const int64_t choices = (sizes.get_max_length() - sizes.get_min_length()) / options_.multiple + 1;
        shape.push_back(sizes.get_min_length() + options_.multiple * (random() % choices));
      }
    }
    return shapes;
  }

  std::vector<Shape> bind(InferRequest& request, std::vector<Shape> shapes) const {
    for (size_t i = 0; i < shapes.size(); ++i)
      request.set_input_tensor(i, ones(model_->input(i).get_element_type(), shapes[i]));
    return shapes;
  }

  template <typename Action>
  void watch(std::string_view what, int count, const Action& action) {
    for (int done = 1; done <= count; ++done) {
      action();
      if (done % std::max(count / 5, 1) != 0) continue;
      const auto held = static_cast<double>(core_.get_property(options_.device, memory_statistics).at("total"));
      fmt::print("After {} {}: {:.1f} MB resident, {:.2f} MB on the device\n", done, what, memory_mb("VmRSS:"),
                 held / 0x1p20);
    }
  }

  const Options& options_;
  Core core_;
  std::shared_ptr<Model> model_;
  std::vector<PartialShape> ranges_;
  std::mt19937 random_;
};

void measure(int argc, char** argv) {
  constexpr int most = 1 << 30;
  Options options;
  const Command command("shapes", "Runs a dynamic model with f32 or i64 inputs at random shapes.");
  command.required("-m", options.model, "The model.");
  command.required("--ranges", options.ranges, "What to draw from, as in [1,3,32..256,32..256].");
  command.option("-d", options.device, "The device.");
  command.option("--multiple", options.multiple, most, "The step between the sizes of a range.");
  command.option("--seed", options.seed, most, "For drawing the shapes.");
  command.option("--unseen", options.shapes, most, "Time the first call at this many shapes.");
  command.option("--static", options.pairs, most, "Time the model beside its static form, this many times.");
  command.option("--calls", options.calls, most, "Watch memory over this many calls.");
  command.option("--cycles", options.cycles, most, "Watch memory while the model is compiled, run and destroyed.");
  if (!command.parse(argc, argv)) return;
  if (options.multiple == 0) refuse("--multiple must be positive.");
  Trials trials(options);
  if (options.shapes > 0) trials.compare_new_shapes();
  if (options.pairs > 0) trials.compare_with_static();
  if (options.calls > 0) trials.watch_calls();
  if (options.cycles > 0) trials.watch_cycles();
}

}  // namespace
}  // namespace tannin::tools

int main(int argc, char** argv) { return tannin::tools::guarded("", tannin::tools::measure, argc, argv); }
