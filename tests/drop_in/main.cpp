#include "program.hpp"

int main() try {
  ov::Core core;
  core.set_property("CPU", ov::hint::inference_precision(ov::element::f32));
  try_values();
  try_models(core);
  try_requests(core);
  try_preprocessing(core);
  try_properties(core);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
