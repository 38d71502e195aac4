#pragma once

#include <mutex>

#include "runtime/executor.hpp"
#include "tannin/model.hpp"

namespace tannin::runtime {

/// Shows a program as a Model, with what the last profiled inference of any request found. Any thread may use it.
class RuntimeModel {
 public:
  void record(std::vector<StepProfile> steps);
  std::shared_ptr<const Model> of(const Program& program) const;

 private:
  mutable std::mutex mutex_;
  std::vector<StepProfile> steps_;
};

}  // namespace tannin::runtime
