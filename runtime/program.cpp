#include "runtime/program.hpp"

#include <utility>

#include "runtime/execution/routine.hpp"
#include "runtime/forecast.hpp"
#include "system/error.hpp"

namespace tannin::runtime {

Program::Program(ir::Graph graph, std::unique_ptr<Backend> backend, ProgramOptions options)
    : backend_(std::move(backend)),
      options_(std::move(options)),
      routine_(std::make_unique<Routine>(std::move(graph), *backend_, options_, Ports::on_host)) {
  if (options_.is_rehearsal) return;
  const std::string shortage = describe_shortage(*this, forecast(*this, false));
  require(shortage.empty(), "{}", shortage);
  routine_->load();
}

Program::~Program() = default;

const ir::Graph& Program::graph() const { return routine_->graph(); }

Placement Program::placement(const ir::Node& node) const { return routine_->assignment(node).placement; }

}  // namespace tannin::runtime
