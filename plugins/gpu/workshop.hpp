#pragma once

#include <mutex>
#include <set>

#include "plugins/gpu/driver/context.hpp"
#include "plugins/gpu/tiling.hpp"
#include "runtime/plugin.hpp"
#include "tannin/properties.hpp"

namespace tannin::gpu {

/// The choices that a trial makes for its kernels; see trials.hpp.
struct Experiment {
  MatrixUnit unit;
  std::optional<Tiling> tiling;
};

/// A tile such as "gemm 128x64", or "winograd", which is then used wherever it can be. The cost model leaves some to
/// sizes that a simulator would take hours for. Only tests can set it.
constexpr Property<std::string> forced_algorithm{"GPU_FORCED_ALGORITHM", ""};

template <typename T>
T setting(const runtime::Settings& settings, const Property<T>& property, const std::type_identity_t<T>& otherwise) {
  const auto found = settings.by_key.find(property.name());
  return found == settings.by_key.end() ? otherwise : found->second.template as<T>();
}

/// What kernels are created with. They order their programs and weights here, which `load` then makes. Until then, any
/// thread may use it.
class Workshop {
 public:
  using ProgramList = std::vector<std::shared_ptr<const Program>>;

  Workshop(Context& context, runtime::Settings settings, const std::optional<Experiment>& experiment);

  const Context& context() const { return context_; }
  const runtime::Settings& settings() const { return settings_; }
  const std::optional<Experiment>& experiment() const { return experiment_; }

  std::shared_ptr<const Program> order(const Source& source);
  /// The buffer is null until it is loaded, when it is given to `fill`.
  std::shared_ptr<const BufferPointer> order(size_t bytes, std::function<void(const runtime::Buffer&)> fill);
  /// If one of `programs` fails to build, that is no error: `fall_back` is called, and orders others in their place.
  void add_fallback(ProgramList programs, std::function<void()> fall_back);
  void notify(std::string notice);

  /// Calls `work` with each index below `count`, on several threads. Once one throws no more are started, and
  /// its exception is passed on.
  void in_parallel(size_t count, const std::function<void(size_t)>& work) const;
  size_t weight_bytes() const { return weight_bytes_; }
  /// Returns the programs that it built.
  ProgramList load();
  const std::set<std::string>& notices() const { return notices_; }

 private:
  struct Fallback {
    ProgramList programs;
    std::function<void()> fall_back;
  };

  void build(ProgramList& built);

  Context& context_;
  runtime::Settings settings_;
  std::optional<Experiment> experiment_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Program>> programs_;
  std::vector<Fallback> fallbacks_;
  std::vector<std::function<void()>> fillings_;
  size_t weight_bytes_ = 0;
  std::set<std::string> notices_;
};

}  // namespace tannin::gpu
