#include "frontend/reader.hpp"
#include "frontend/writer.hpp"
#include "ir/evaluation.hpp"
#include "tests/ops/recorded.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/files.hpp"

namespace tannin::test {
namespace {

TEST(Writing, EveryCaseReadsBackToTheSameAnswer) {
  const ScratchFolder folder;
  for (const OpCase& op_case : op_cases()) {
    for (const bool is_dynamic : {false, true}) {
      SCOPED_TRACE(op_case.op + op_case.label());
      const ir::Graph graph = op_case.graph(is_dynamic);
      const std::string error =
          error_of([&] { frontend::write_model(graph.clone(), folder.path() / "model.xml", {}, false); });
      if (error != "no error") {
        EXPECT_TRUE(op_case.is_onnx) << error;
        EXPECT_THAT(error, mentions("OpenVINO IR has no form"));
        continue;
      }
      EXPECT_TRUE(is_close(ir::evaluate(frontend::read_model(folder.path() / "model.xml"), op_case.arguments()),
                           ir::evaluate(graph, op_case.arguments()), 0));
    }
  }
}

}  // namespace
}  // namespace tannin::test
