#include "plugins/gpu/workshop.hpp"

#include <algorithm>
#include <utility>

#include "system/error.hpp"
#include "system/parallel.hpp"
#include "system/processor.hpp"

namespace tannin::gpu {
namespace {

// Each holds a compiler, or a band of weights.
constexpr size_t most_workers = 16;

}  // namespace

Workshop::Workshop(Context& context, runtime::Settings settings, const std::optional<Experiment>& experiment)
    : context_(context), settings_(std::move(settings)), experiment_(experiment) {}

std::shared_ptr<const Program> Workshop::order(const Source& source) {
  std::shared_ptr<Program> program = context_.programs().find(source);
  const std::scoped_lock lock(mutex_);
  if (!std::ranges::contains(programs_, program)) programs_.push_back(program);
  return program;
}

std::shared_ptr<const BufferPointer> Workshop::order(size_t bytes, std::function<void(const runtime::Buffer&)> fill) {
  context_.check_size(bytes);
  const auto buffer = std::make_shared<BufferPointer>();
  const std::scoped_lock lock(mutex_);
  weight_bytes_ += bytes;
  fillings_.emplace_back([this, buffer, bytes, fill = std::move(fill)] {
    *buffer = context_.allocate(bytes, runtime::Purpose::weights);
    fill(**buffer);
  });
  return buffer;
}

// An experiment is there to find such failures.
void Workshop::add_fallback(ProgramList programs, std::function<void()> fall_back) {
  const std::scoped_lock lock(mutex_);
  if (!experiment_) fallbacks_.push_back({std::move(programs), std::move(fall_back)});
}

void Workshop::notify(std::string notice) {
  const std::scoped_lock lock(mutex_);
  notices_.insert(std::move(notice));
}

void Workshop::in_parallel(size_t count, const std::function<void(size_t)>& work) const {
  const size_t wanted =
      settings_.compile_threads > 0 ? settings_.compile_threads : system::describe_processor().threads;
  // Oclgrind crashes if two threads call it at once.
  system::in_parallel(count, context_.hardware().is_simulated() ? 1 : std::min(wanted, most_workers), work);
}

Workshop::ProgramList Workshop::load() {
  in_parallel(fillings_.size(), [&](size_t i) { std::exchange(fillings_[i], nullptr)(); });
  ProgramList built;
  while (!programs_.empty()) build(built);
  return built;
}

void Workshop::build(ProgramList& built) {
  const std::vector<std::shared_ptr<Program>> programs = std::exchange(programs_, {});
  const std::vector<Fallback> fallbacks = std::exchange(fallbacks_, {});
  const std::shared_ptr<const runtime::Binaries> imported = settings_.binaries.lock();
  std::set<const Fallback*> needed;
  in_parallel(programs.size(), [&](size_t i) {
    try {
      programs[i]->build(settings_.cache_folder, imported.get());
      const std::scoped_lock lock(mutex_);
      built.push_back(programs[i]);
    } catch (const Exception& error) {
      const auto covers = [&](const Fallback& fallback) {
        return std::ranges::contains(fallback.programs, programs[i]);
      };
      if (std::ranges::none_of(fallbacks, covers)) throw;
      notify(fmt::format("A layer runs more slowly, without the matrix unit. {}", error.what()));
      const std::scoped_lock lock(mutex_);
      for (const Fallback& fallback : fallbacks) {
        if (covers(fallback)) needed.insert(&fallback);
      }
    }
  });
  for (const Fallback* fallback : needed) fallback->fall_back();
}

}  // namespace tannin::gpu
