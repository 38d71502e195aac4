// What `tannin inspect` and `tannin compare` show, as plain values.

#include "tannin/analysis.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>

#include "binding.hpp"

namespace tannin::python {
namespace {

using namespace analysis;

void bind_inspection(nb::module_& module) {
  nb::class_<Summary>(module, "Summary", "What a model is made of.")
      .def_ro("name", &Summary::name)
      .def_ro("parameters", &Summary::parameters)
      .def_ro("weight_bytes", &Summary::weight_bytes)
      .def_ro("flops", &Summary::flops)
      .def_ro("has_all_flops", &Summary::has_all_flops)
      .def_prop_ro("op_counts",
                   [](const Summary& self) {
                     std::map<std::string, uint64_t> counts;
                     for (const Summary::Op& op : self.ops) counts[op.name] = op.count;
                     return counts;
                   })
      .def("__str__", &Summary::to_string);
  nb::class_<MemoryPlan>(module, "MemoryPlan", "The memory that a model would take on a device.")
      .def_ro("device", &MemoryPlan::device)
      .def_ro("bytes", &MemoryPlan::bytes)
      .def_ro("is_exact", &MemoryPlan::is_exact)
      .def_ro("shortage", &MemoryPlan::shortage)
      .def_ro("arena_bytes", &MemoryPlan::arena_bytes)
      .def("__str__", &MemoryPlan::to_string);
  module.def(
            "inspect", [](const Model& model) { return inspect(model.clone()); }, "model"_a)
      .def(
          "plan_memory",
          [](const Model& model, const std::string& device, nb::handle config) {
            return unlocked([&, copy = model.clone(), properties = to_properties(config)] {
              return plan_memory(copy, device, properties);
            });
          },
          "model"_a, "device_name"_a = "CPU", "config"_a = nb::none())
      .def("to_html", to_html, "summary"_a, "plan"_a);
}

void bind_comparison(nb::module_& module) {
  nb::class_<Configuration>(module, "Configuration", "A model, and the way to run it.")
      .def(
          "__init__",
          [](Configuration* self, const Model& model, const std::string& device, nb::handle config) {
            new (self) Configuration{model.clone(), device, to_properties(config)};
          },
          "model"_a, "device_name"_a = "CPU", "config"_a = nb::none());
  nb::class_<Difference>(module, "Difference", "How a tensor differs from the baseline's.")
      .def_ro("error", &Difference::error)
      .def_ro("correlation", &Difference::correlation)
      .def_ro("first_non_finite", &Difference::first_non_finite);
  nb::class_<OutputDifference, Difference>(module, "OutputDifference").def_ro("name", &OutputDifference::name);
  nb::class_<LayerDifference, Difference>(module, "LayerDifference")
      .def_ro("name", &LayerDifference::name)
      .def_ro("type", &LayerDifference::type)
      .def_ro("fused", &LayerDifference::fused)
      .def_ro("own_error", &LayerDifference::own_error);
  const auto copy = [](const LayerDifference* layer) {
    return layer != nullptr ? std::optional(*layer) : std::nullopt;
  };
  nb::class_<Comparison>(module, "Comparison")
      .def_ro("layers", &Comparison::layers)
      .def_ro("outputs", &Comparison::outputs)
      .def("holds", &Comparison::holds, "tolerance"_a)
      .def(
          "first_divergent",
          [=](const Comparison& self, double tolerance) { return copy(self.first_divergent(tolerance)); },
          "tolerance"_a)
      .def("first_non_finite", [=](const Comparison& self) { return copy(self.first_non_finite()); });
  module.def(
      "compare",
      [](const Configuration& baseline, const Configuration& candidate, const nb::list& arrays) {
        TensorVector inputs;
        for (const nb::handle array : arrays) {
          inputs.push_back(copy_of(borrow(array, baseline.model->input(inputs.size()).get_element_type()).tensor));
        }
        return unlocked([&] { return compare(Core(), baseline, candidate, inputs); });
      },
      "baseline"_a, "candidate"_a, "inputs"_a, "Runs both on a list of arrays, and compares them layer by layer.");
}

}  // namespace

void bind_analysis(nb::module_& module) {
  bind_inspection(module);
  bind_comparison(module);
}

}  // namespace tannin::python
