// The table in docs/ops.md is made from the op table.

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "frontend/onnx/step.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::test {
namespace {

std::string_view form_of(const ir::Op& op) {
  if (op.is_view) return "view";
  if (op.chain != nullptr) return "chain";
  if (op.regions != nullptr) return "copy";
  if (op.evaluate != nullptr) return "loop";
  return op.decompose != nullptr ? "rewritten" : "structure";
}

std::string op_table() {
  std::string table = "| Op | Form | Inputs | Attributes |\n|---|---|---|---|\n";
  for (const ir::Op& op : ir::all_ops()) {
    if (op.is_internal) continue;
    const auto [least, most] = op.inputs;
    const std::string more = most == least ? "" : most == ir::Op::any_number ? " or more" : fmt::format(" to {}", most);
    table += fmt::format("| {} | {} | {}{} | {} |\n", op.name, form_of(op), least, more,
                         join(op.attributes, ", ", [](const ir::Attribute& attribute) { return attribute.name; }));
  }
  return table + "\n## ONNX ops\n\n" + join(frontend::onnx::translator_names(), ", ") + ".\n";
}

TEST(OpTable, IsTheOneInTheManual) {
  const std::string path = PROJECT_FOLDER "/docs/ops.md";
  const std::string page = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  const std::string fresh = page.substr(0, page.find("| Op | Form |")) + op_table();
  if (std::getenv("TANNIN_UPDATE_DOCS") != nullptr) std::ofstream(path) << fresh;
  EXPECT_TRUE(page == fresh) << "docs/ops.md is out of date. Run this test once with TANNIN_UPDATE_DOCS=1.";
}

}  // namespace
}  // namespace tannin::test
