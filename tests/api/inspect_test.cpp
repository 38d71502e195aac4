#include "tannin/analysis.hpp"
#include "tests/api/models.hpp"

namespace tannin::test {
namespace {

using ir::Term;

/// Two convolutions with a skip, and a layer.
std::shared_ptr<Model> network(const Dimension& batch, const std::string& name = "first") {
  Sketch sketch;
  const Term x = sketch.convolution(sketch.input({batch, 3, 96, 96}), 32);
  for (ir::Node* node : {x.node, x.node->inputs[0].node}) node->name = name;
  const Term y = sketch.convolution(x.apply("Relu"), 32) + x;
  return model_of(sketch.giving({sketch.linear(y, 10)}));
}

TEST(Inspect, CountsParametersAndWork) {
  Sketch sketch;
  const auto model = model_of(sketch.giving({sketch.input({-1, 100}).matmul(sketch.weights({100, 30}))}));
  EXPECT_FALSE(analysis::inspect(model).has_all_flops);
  model->reshape(PartialShape{7, 100});
  const analysis::Summary summary = analysis::inspect(model);
  EXPECT_EQ(summary.parameters, 3000);
  EXPECT_EQ(summary.flops, 2 * 7 * 3000);
  EXPECT_TRUE(summary.has_all_flops);
  EXPECT_THAT(summary.to_string(), mentions("x0  f32[7,100]", "y0  f32[7,30]", "11.7 KiB of f32", "MatMul"));
}

TEST(Inspect, ReadingAShapeIsNoWork) {
  Sketch sketch;
  EXPECT_EQ(analysis::inspect(model_of(sketch.giving({sketch.input({100, 100}).apply("ShapeOf")}))).flops, 0);
}

TEST(Inspect, PredictsWhatARequestThenHolds) {
  if (has_exact_buffers) GTEST_SKIP();
  for (const std::string& device : device_names()) {
    if (device == "REFERENCE") continue;
    const analysis::MemoryPlan plan = analysis::plan_memory(network(2), device);
    EXPECT_TRUE(plan.is_exact);
    EXPECT_LE(plan.arena_bytes, plan.live_bytes + plan.live_bytes / 20);
    const CompiledModel compiled = Core().compile_model(network(2), device);
    InferRequest request = compiled.create_infer_request();
    request.infer();
    const std::map<std::string, uint64_t> held = compiled.get_property(memory_statistics);
    for (const auto& [key, bytes] : plan.bytes)
      EXPECT_NEAR(bytes, held.at(key), 0.05 * held.at("total")) << device << key;
  }
}

TEST(Inspect, PlansWhatCouldNotBeCompiledAndTakesBounds) {
  const analysis::MemoryPlan huge = analysis::plan_memory(network(100'000'000), "CPU");
  EXPECT_THAT(huge.shortage, mentions("The model needs", "TiB"));
  const analysis::MemoryPlan bounded = analysis::plan_memory(network({1, 4}), "CPU");
  EXPECT_FALSE(bounded.is_exact);
  EXPECT_GE(bounded.arena_bytes, sizeof(float) * 4 * 32 * 96 * 96);
  EXPECT_EQ(analysis::plan_memory(network(-1), "CPU").arena_bytes, 0);
}

TEST(Inspect, NamesStayTextInThePage) {
  const auto model = network(1, "<script>\"\x1b");
  model->set_friendly_name("</title><b>");
  const std::string page = analysis::to_html(analysis::inspect(model), analysis::plan_memory(model, "CPU"));
  EXPECT_THAT(page, mentions("<rect", "&#60;script&#62;&#34;?"));
  for (const char* markup : {"<script", "<b>", "\x1b"}) EXPECT_THAT(page, testing::Not(mentions(markup)));
}

}  // namespace
}  // namespace tannin::test
