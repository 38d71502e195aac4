#pragma once

// Compiles the graphs that If and Loop hold.

#include <memory>
#include <string>
#include <vector>

#include "runtime/program.hpp"

namespace tannin::runtime {

/// A body, compiled for the facts of its node's inputs. Constant arguments have become part of it.
struct Body {
  /// Null if the body cannot work on such inputs. That is an error only if it is run.
  std::shared_ptr<Routine> routine;
  std::string error;
  /// For each of the routine's parameters, the node's input that it stands for. In a Loop, input 1 stands for the
  /// round's number.
  std::vector<int> arguments;
};

/// The two branches of an If, or the body of a Loop. Nothing for any other node.
std::vector<Body> compile_bodies(const ir::Node& node, Backend& backend, const ProgramOptions& options);

/// Whether the bodies hold this input of the node themselves.
bool is_built_in(const ir::Node& node, size_t input);

}  // namespace tannin::runtime
