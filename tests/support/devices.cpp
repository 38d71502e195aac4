#include "tests/support/devices.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "runtime/devices.hpp"
#include "system/error.hpp"

namespace tannin::test {
namespace {

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

std::string describe(const Tensor& tensor) {
  return fmt::format("{}{}", tensor.get_element_type(), tensor.get_shape());
}

AssertionResult has_same_form(const Tensor& actual, const Tensor& expected) {
  if (describe(actual) == describe(expected)) return AssertionSuccess();
  return AssertionFailure() << "got " << describe(actual) << ", expected " << describe(expected);
}

bool is_identical(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

template <typename T, typename Matches>
AssertionResult each_matches(const std::vector<T>& actual, const std::vector<T>& expected, const Matches& matches) {
  const auto [a, e] = std::ranges::mismatch(actual, expected, matches);
  if (a == actual.end()) return AssertionSuccess();
  return AssertionFailure() << fmt::format("element {} of {} is {}, expected {}", a - actual.begin(), actual.size(), *a,
                                           *e);
}

}  // namespace

const std::vector<std::string>& device_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> found{"REFERENCE"};
    for (const std::string& device : runtime::available_devices()) {
      if (runtime::device_kind(device) != found.back()) found.push_back(runtime::device_kind(device));
    }
    return found;
  }();
  return names;
}

std::shared_ptr<const runtime::Program> compile(const ir::Graph& graph, const std::string& device,
                                                const runtime::Settings& settings, const passes::Precision& precision) {
  return std::make_shared<const runtime::Program>(graph.clone(), runtime::find_device(device)->open(settings),
                                                  runtime::ProgramOptions{.checked = true, .precision = precision});
}

std::vector<Tensor> Runner::run(const std::vector<Tensor>& inputs) {
  std::vector<Tensor> outputs(program_->graph().results.size());
  executor_.run(inputs, outputs);
  return outputs;
}

std::vector<Tensor> run(const ir::Graph& graph, const std::string& device, const std::vector<Tensor>& inputs) {
  return Runner(graph, device).run(inputs);
}

Tensor random_tensor(element::Type type, const ir::Ints& sizes, uint64_t seed, double low, double high) {
  if (type == element::boolean) std::tie(low, high) = std::pair(0, 1);
  if (!type.is_signed()) low = std::max(low, 0.0);
  // The standard fixes the engine's output, but not that of its distributions.
  std::mt19937_64 engine(seed);
  ir::Reals values(ir::product(sizes));
  for (double& value : values) {
    const double unit = static_cast<double>(engine() >> 11) * 0x1p-53;
    value = type.is_real() ? low + unit * (high - low)
                           : std::floor(std::ceil(low) + unit * (std::floor(high) - std::ceil(low) + 1));
  }
  return ir::make_tensor(type, sizes, values);
}

std::vector<Tensor> random_inputs(const ir::Graph& graph, uint64_t seed) {
  std::vector<Tensor> inputs;
  for (const ir::Node* parameter : graph.parameters) {
    const ir::Fact& fact = parameter->outputs[0].fact;
    inputs.push_back(random_tensor(fact.type, fact.sizes(), seed * 1000 + inputs.size()));
  }
  return inputs;
}

double relative_error(const Tensor& actual, const Tensor& expected) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (actual.get_size() != expected.get_size()) return infinity;
  const ir::Reals a = ir::to_reals(actual);
  const ir::Reals e = ir::to_reals(expected);
  double difference = 0;
  double norm = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (std::isfinite(a[i]) && std::isfinite(e[i])) {
      difference += (a[i] - e[i]) * (a[i] - e[i]);
      norm += e[i] * e[i];
    } else if (!is_identical(a[i], e[i])) {
      return infinity;
    }
  }
  return difference == 0 ? 0 : std::sqrt(difference / norm);
}

AssertionResult is_close(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (!expected.get_element_type().is_real()) return elements_match(actual, expected);
  if (AssertionResult form = has_same_form(actual, expected); !form) return form;
  const double error = relative_error(actual, expected);
  if (error <= tolerance) return AssertionSuccess();
  return AssertionFailure() << "the relative error of " << describe(actual) << " is " << error << ", above "
                            << tolerance << "; " << elements_match(actual, expected, tolerance, tolerance).message();
}

AssertionResult is_close(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected, double tolerance) {
  if (actual.size() != expected.size()) {
    return AssertionFailure() << "got " << actual.size() << " tensors, expected " << expected.size();
  }
  for (size_t i = 0; i < actual.size(); ++i) {
    const AssertionResult result = is_close(actual[i], expected[i], tolerance);
    if (!result) return AssertionFailure() << "output " << i << ": " << result.message();
  }
  return AssertionSuccess();
}

AssertionResult elements_match(const Tensor& actual, const Tensor& expected, double relative, double absolute) {
  if (AssertionResult form = has_same_form(actual, expected); !form) return form;
  if (!expected.get_element_type().is_real())
    return each_matches(ir::to_ints(actual), ir::to_ints(expected), std::equal_to{});
  return each_matches(ir::to_reals(actual), ir::to_reals(expected), [&](double a, double e) {
    return is_identical(a, e) || (std::isfinite(e) && std::abs(a - e) <= absolute + relative * std::abs(e));
  });
}

}  // namespace tannin::test
