#include "tools/tannin/input_files.hpp"

#include "tannin/printable.hpp"
#include "tools/kit/failure.hpp"
#include "tools/kit/npy.hpp"

namespace tannin::tools {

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

}  // namespace tannin::tools
