#include <future>

#include "program.hpp"

namespace {

void try_binding() {
  // The request outlives its Core and its model.
  ov::InferRequest request = ov::Core().compile_model(path_of("pair"), "CPU").create_infer_request();
  std::array<float, 6> own{1, -2, 3, -4, 5, -6};
  request.set_tensor("a", ov::Tensor(ov::element::f32, {2, 3}, own.data()));
  ramp({2, 3}).copy_to(request.get_input_tensor(1));
  request.infer();
  const ov::Tensor product = request.get_tensor(request.get_compiled_model().output(1));
  show("Outputs", elements(request.get_output_tensor(0)), elements(product));
  own[5] = 7;
  request.infer();
  show("Reread and overwritten", elements(product));
  show("Wrong tensors", outcome([&] { request.set_input_tensor(0, ramp({3, 2})); }),
       outcome([&] { request.set_input_tensor(0, ramp<uint8_t>({2, 3})); }), outcome([&] { request.get_tensor("z"); }),
       outcome([&] { request.get_input_tensor(); }));
  const ov::Tensor whole = ramp({4, 5});
  request.set_tensor("a", ov::Tensor(whole, {1, 1}, {3, 4}));
  request.infer();
  show("A region as input", elements(product));
}

void try_dynamic_shapes(ov::Core& core) {
  const std::shared_ptr<ov::Model> model = core.read_model(path_of("pair"));
  model->reshape({{"a", {-1, 3}}, {"b", {-1, 3}}});
  ov::InferRequest request = core.compile_model(model, "CPU").create_infer_request();
  show("Dynamic tensors start as", request.get_tensor("a").get_shape());
  std::array<float, 9> own{};
  request.set_output_tensor(1, ov::Tensor(ov::element::f32, {3, 3}, own.data()));
  for (const size_t rows : {3, 1}) {
    request.set_tensor("a", ramp({rows, 3}, 1));
    request.set_tensor("b", ramp({rows, 3}, static_cast<double>(rows)));
    request.infer();
    show("Rows", elements(request.get_tensor("positive")), own[2], request.get_tensor("product").get_shape());
  }
}

void try_state(ov::Core& core) {
  ov::CompiledModel compiled = core.compile_model(path_of("total"), "CPU");
  const auto add = [](ov::InferRequest& request) {
    request.set_input_tensor(ramp({2}, 1));
    request.infer();
    return elements(request.get_output_tensor());
  };
  ov::InferRequest first = compiled.create_infer_request();
  ov::InferRequest second = compiled.create_infer_request();
  add(first);
  show("Own state", add(first), add(second));
  ov::VariableState state = first.query_state().at(0);
  show("State", state.get_name(), elements(state.get_state()));
  state.set_state(ramp({2}, 10));
  show("Set", add(first));
  state.reset();
  second.reset_state();
  show("Reset", add(first), add(second));
}

void try_callbacks(ov::Core& core) {
  ov::InferRequest request = core.compile_model(path_of("total"), "CPU").create_infer_request();
  request.set_input_tensor(ramp({2}, 1));
  std::promise<void> done;
  int calls = 0;
  request.set_callback([&](const std::exception_ptr& error) {
    show("Callback", error == nullptr, elements(request.get_output_tensor()));
    ++calls < 3 ? request.start_async() : done.set_value();
  });
  request.infer();
  request.start_async();
  done.get_future().wait();
  request.wait();
  request.set_callback([](const std::exception_ptr&) { throw std::runtime_error("From the callback"); });
  request.start_async();
  show("Wait", calls, outcome([&] { request.wait(); }));
}

void try_cancelling(ov::Core& core) {
  const std::shared_ptr<ov::Model> model = core.read_model(PROJECT_FOLDER "/samples/digits/model.xml");
  model->reshape({256, 1, 28, 28});
  ov::CompiledModel compiled = core.compile_model(model, "CPU", ov::enable_profiling(true));
  ov::InferRequest request = compiled.create_infer_request();
  request.set_input_tensor(ramp({256, 1, 28, 28}));
  // An inference may end before the next call, so each is tried until it does not.
  const auto while_running = [&](const auto& action) {
    std::string result = "returns";
    for (int attempt = 0; attempt < 100 && result == "returns"; ++attempt) {
      request.start_async();
      result = outcome(action);
      outcome([&] { request.wait(); });
    }
    return result;
  };
  show("While running", while_running([&] { request.get_output_tensor(); }), while_running([&] { request.infer(); }));
  show("Cancelled", while_running([&] {
         request.cancel();
         request.wait();
       }));
  request.start_async();
  show("wait_for", request.wait_for(std::chrono::minutes(1)));
  const std::vector<ov::ProfilingInfo> steps = request.get_profiling_info();
  show("Convolutions", std::count_if(steps.begin(), steps.end(), [](const ov::ProfilingInfo& step) {
         return step.node_type == "Convolution" && step.status == ov::ProfilingInfo::Status::EXECUTED;
       }));
}

}  // namespace

void try_requests(ov::Core& core) {
  try_binding();
  try_dynamic_shapes(core);
  try_state(core);
  try_callbacks(core);
  try_cancelling(core);
}
