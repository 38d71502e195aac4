#pragma once

// These programs build against OpenVINO too, and print the same. expected.txt is what they print there.

#ifdef USE_OPENVINO
#include <openvino/openvino.hpp>
#include <openvino/runtime/exception.hpp>
#else
#include <tannin/tannin.hpp>
namespace ov = tannin;
#endif

#include <sstream>

void try_values();
void try_models(ov::Core& core);
void try_requests(ov::Core& core);
void try_preprocessing(ov::Core& core);
void try_properties(ov::Core& core);

inline std::string path_of(const std::string& model) {
  return PROJECT_FOLDER "/tests/drop_in/models/" + model + ".xml";
}

template <typename... Values>
void show(const std::string& label, const Values&... values) {
  std::cout << label << ':';
  ((std::cout << ' ' << values), ...);
  std::cout << '\n';
}

template <typename Action>
const char* outcome(const Action& action) {
  try {
    action();
    return "returns";
  } catch (const ov::Busy&) {
    return "throws Busy";
  } catch (const ov::Cancelled&) {
    return "throws Cancelled";
  } catch (const std::runtime_error&) {
    return "throws";
  }
}

/// To two decimals.
template <typename T = float>
std::string elements(ov::Tensor tensor) {
  std::ostringstream text;
  text << tensor.get_element_type() << tensor.get_shape();
  for (size_t i = 0; i < tensor.get_size(); ++i) text << ' ' << std::round(100.0 * tensor.data<T>()[i]) / 100 + 0.0;
  return text.str();
}

/// Holds first, first + step, and so on.
template <typename T = float>
ov::Tensor ramp(const ov::Shape& shape, double first = 0, double step = 1) {
  ov::Tensor tensor(ov::element::from<T>(), shape);
  for (size_t i = 0; i < tensor.get_size(); ++i) {
    tensor.data<T>()[i] = static_cast<T>(std::fmod(first + step * static_cast<double>(i), 256));
  }
  return tensor;
}
