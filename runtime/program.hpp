#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/graph.hpp"
#include "runtime/plugin.hpp"

namespace tannin::runtime {

class Routine;

/// How a node is computed.
enum class Placement : uint8_t {
  boundary,  ///< A parameter, constant, result or Assign: no work.
  view,      ///< Its output is the memory of its input.
  inferred,  ///< Shape arithmetic, done on the host once for each set of shapes.
  device,    ///< A kernel.
  host,      ///< The op's reference.
  control,   ///< The executor runs its bodies, or reads a variable.
};

struct ProgramOptions {
  /// For tests: fresh and reused memory is filled with NaN, and a kernel that writes outside its outputs is an error.
  bool checked = false;
  passes::Precision precision;
  /// The weights are never read, so the program cannot run. It can be looked at, and its memory forecast.
  bool is_rehearsal = false;
};

/// A model compiled for one device. It is immutable, and all requests share it.
class Program {
 public:
  /// Optimises the graph, creates its kernels and copies its weights. The weights file is not read again afterwards.
  /// Throws before that if the device has no room for it.
  Program(ir::Graph graph, std::unique_ptr<Backend> backend, ProgramOptions options = {});
  ~Program();

  /// The graph as it is run. Its parameters and results keep their order, types and shapes. A large constant has no
  /// contents any more, unless the host reads it.
  const ir::Graph& graph() const;
  /// For a node of `graph()`.
  Placement placement(const ir::Node& node) const;
  Backend& backend() const { return *backend_; }
  const ProgramOptions& options() const { return options_; }
  const Routine& routine() const { return *routine_; }

 private:
  std::unique_ptr<Backend> backend_;
  ProgramOptions options_;
  std::unique_ptr<Routine> routine_;
};

}  // namespace tannin::runtime
