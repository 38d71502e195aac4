#pragma once

#include <mutex>
#include <set>

#include "runtime/api/blob.hpp"
#include "runtime/api/port.hpp"
#include "runtime/api/runtime_model.hpp"
#include "runtime/api/turnstile.hpp"
#include "runtime/devices.hpp"
#include "runtime/program.hpp"

namespace tannin::runtime {

class Request;

struct CompileOptions {
  /// Those of an exported model. May be null.
  std::shared_ptr<const Binaries> binaries;
  /// As in ProgramOptions.
  bool is_rehearsal = false;
};

/// What stands behind a CompiledModel.
struct Compilation {
  /// `settings` holds every setting of the device.
  Compilation(ir::Graph graph, const NamedDevice& device, AnyMap settings, const CompileOptions& options = {});
  ~Compilation();

  /// Whether it runs on a GPU, whose driver the process has lost by a fork.
  bool is_orphaned() const { return !runs_on_host && generation != system::process_generation(); }
  /// The same model on a further device, which takes a share of the requests.
  void add_partner(const std::shared_ptr<const Compilation>& partner);
  /// This and its partners.
  std::vector<const Compilation*> members() const;
  /// The member with the fewest requests for its streams.
  const Compilation& least_busy() const;

  /// An asynchronous request holds this while it runs. A GPU orders its own work, so it gives none.
  Turnstile::Pass wait_for_stream(const std::atomic<bool>& cancelled) const {
    return runs_on_host ? turnstile.enter(streams, cancelled) : nullptr;
  }

  NamedDevice runs_on;
  std::vector<std::shared_ptr<const Compilation>> partners;
  /// For `export_model`.
  Blob source;
  PortList inputs{"input"};
  PortList outputs{"output"};
  /// All read-only, with the values that are in force.
  AnyMap properties;
  bool runs_on_host;
  int generation = system::process_generation();
  bool is_profiled = false;
  int streams = 1;
  mutable Turnstile turnstile;
  mutable RuntimeModel runtime_model;
  std::shared_ptr<const Program> program;

  /// Those that are alive, for `release_memory`.
  mutable std::set<Request*> requests;
  mutable std::mutex requests_mutex;
};

}  // namespace tannin::runtime
