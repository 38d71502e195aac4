#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "runtime/execution/resident.hpp"

namespace tannin::runtime {

/// What one request holds to run an If or a Loop, as ir/ops/control.hpp defines them.
class Control {
 public:
  virtual ~Control() = default;

  /// `settings` are the values of the node's host inputs. `inputs` has an entry for each input, with an address for all
  /// that a body takes. The outputs stay valid until the next run.
  virtual std::span<const Holder> run(std::span<const int64_t> settings, std::span<const Resident> inputs,
                                      const std::atomic<bool>* cancelled) = 0;
};

std::unique_ptr<Control> make_control(const Routine& routine, const ir::Node& node, Queue& queue);

}  // namespace tannin::runtime
