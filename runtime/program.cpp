#include "runtime/program.hpp"

#include "runtime/execution/routine.hpp"

namespace tannin::runtime {

Program::Program(ir::Graph graph, std::unique_ptr<Backend> backend, ProgramOptions options)
    : backend_(std::move(backend)),
      options_(options),
      routine_(std::make_unique<const Routine>(std::move(graph), *backend_, options_, Ports::on_host)) {}

Program::~Program() = default;

const ir::Graph& Program::graph() const { return routine_->graph(); }

Placement Program::placement(const ir::Node& node) const { return routine_->assignment(node).placement; }

}  // namespace tannin::runtime
