#pragma once

#include "runtime/api/blob.hpp"
#include "runtime/api/port.hpp"
#include "runtime/devices.hpp"
#include "runtime/program.hpp"

namespace tannin::runtime {

/// What stands behind a CompiledModel.
struct Compilation {
  /// `settings` holds every setting of the device.
  Compilation(ir::Graph graph, const NamedDevice& device, AnyMap settings);

  /// For `export_model`.
  Blob source;
  PortList inputs{"input"};
  PortList outputs{"output"};
  /// All read-only, with the values that are in force.
  AnyMap properties;
  bool runs_on_host;
  std::shared_ptr<const Program> program;
};

}  // namespace tannin::runtime
