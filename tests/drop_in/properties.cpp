#include "program.hpp"

void try_properties(ov::Core& core) {
  const std::vector<std::string> devices = core.get_available_devices();
  const std::vector<std::string> capabilities = core.get_property("CPU", ov::device::capabilities);
  const std::vector<ov::PropertyName> keys = core.get_property("CPU", ov::supported_properties);
  const auto is_mutable = [&](const std::string& key) {
    return std::find(keys.begin(), keys.end(), key)->is_mutable();
  };
  show("CPU", std::count(devices.begin(), devices.end(), "CPU"),
       core.get_property("CPU", ov::device::full_name).empty(),
       std::count(capabilities.begin(), capabilities.end(), ov::device::capability::FP32), is_mutable("NUM_STREAMS"),
       is_mutable("FULL_DEVICE_NAME"), ov::get_openvino_version().buildNumber != nullptr);

  const std::shared_ptr<ov::Model> model = core.read_model(path_of("pair"));
  ov::CompiledModel compiled = core.compile_model(
      model, "CPU", ov::hint::performance_mode(ov::hint::PerformanceMode::THROUGHPUT), ov::hint::num_requests(1),
      ov::hint::execution_mode(ov::hint::ExecutionMode::ACCURACY), ov::hint::enable_cpu_pinning(false));
  show("Typed", compiled.get_property(ov::hint::performance_mode), compiled.get_property(ov::hint::execution_mode),
       compiled.get_property(ov::optimal_number_of_infer_requests), compiled.get_property(ov::execution_devices).at(0),
       compiled.get_property(ov::hint::inference_precision), compiled.get_property(ov::hint::enable_cpu_pinning));
  compiled = core.compile_model(model, "CPU",
                                {{"NUM_STREAMS", "1"},
                                 {"INFERENCE_NUM_THREADS", 1},
                                 {"PERF_COUNT", "YES"},
                                 {"INFERENCE_PRECISION_HINT", "f32"},
                                 {"CACHE_DIR", ""}});
  show("As text", compiled.get_property("NUM_STREAMS").as<std::string>(),
       compiled.get_property("INFERENCE_NUM_THREADS").as<int>(), compiled.get_property(ov::enable_profiling),
       compiled.get_property("PERF_COUNT").as<std::string>(), compiled.get_property(ov::model_name));
  show("AUTO streams", outcome([&] { core.compile_model(model, "CPU", ov::num_streams(ov::streams::AUTO)); }));
  core.set_property("CPU", ov::num_streams(1));
  core.set_property(ov::cache_dir("cache"));
  show("Set", core.get_property("CPU", ov::num_streams), core.get_property("CPU", ov::cache_dir));
  core.set_property(ov::cache_dir(""));
  show("Mistakes", outcome([&] { core.set_property("CPU", {{"NUM_STREAM", 1}}); }),
       outcome([&] { core.set_property("CPU", {{"PERFORMANCE_HINT", "FAST"}}); }),
       outcome([&] { core.get_property("CPU", "NAME"); }));
  for (const char* device :
       {"AUTO", "AUTO:-GPU", "AUTO:GPU.9,CPU", "MULTI:GPU.9,CPU", "HETERO:GPU.9,CPU", "GPU.9", "TPU"}) {
    show(device, outcome([&] { core.compile_model(model, device).create_infer_request().infer(); }));
  }
}
