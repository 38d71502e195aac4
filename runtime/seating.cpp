#include "runtime/seating.hpp"

#include <algorithm>
#include <functional>
#include <set>

namespace tannin::runtime {
namespace {

using system::Cpu;
using Cpus = std::vector<Cpu>;

constexpr int most_threads = 1024;

int cores_in(const Cpus& cpus, bool (*counts)(const Cpu&) = [](const Cpu&) { return true; }) {
  std::set<int> cores;
  for (const Cpu& cpu : cpus) {
    if (counts(cpu)) cores.insert(cpu.core);
  }
  return static_cast<int>(cores.size());
}

/// Drops the CPUs that pass the test, unless all do.
template <typename Test>
bool drop(Cpus& cpus, const Test& test) {
  if (std::ranges::all_of(cpus, test)) return false;
  std::erase_if(cpus, test);
  return true;
}

bool is_efficient(const Cpu& cpu) { return cpu.is_efficient; }

// One request's threads meet after every layer. So they keep to one socket, and wait for efficient cores only where
// those hold half of the arithmetic.
void keep_close(Cpus& cpus, int socket) {
  drop(cpus, [&](const Cpu& cpu) { return cpu.socket != socket; });
  if (3 * cores_in(cpus, is_efficient) < 2 * cores_in(cpus)) drop(cpus, is_efficient);
}

/// The best `count`, with neighbours next to each other. A core's second thread is worth less than any other core.
Cpus best_of(Cpus cpus, size_t count, int socket) {
  const auto nearness = [&](const Cpu& cpu) {
    return std::tuple(cpu.is_efficient, cpu.socket != socket, cpu.numa_node, cpu.core);
  };
  std::ranges::stable_sort(cpus, {}, nearness);
  Cpus best;
  for (const bool takes_first : {true, false}) {
    for (size_t i = 0; i < cpus.size(); ++i) {
      if ((i == 0 || cpus[i].core != cpus[i - 1].core) == takes_first) best.push_back(cpus[i]);
    }
  }
  best.resize(std::min(count, best.size()));
  std::ranges::stable_sort(best, {}, nearness);
  return best;
}

/// The numbers of the CPUs that are of the same kind as one of `own`, and if `by_node` in the same NUMA node.
std::vector<int> neighbourhood(const Cpus& cpus, std::span<const Cpu> own, bool by_node) {
  std::vector<int> numbers;
  for (const Cpu& cpu : cpus) {
    const auto is_alike = [&](const Cpu& other) {
      return other.is_efficient == cpu.is_efficient && (!by_node || other.numa_node == cpu.numa_node);
    };
    if (std::ranges::any_of(own, is_alike)) numbers.push_back(cpu.number);
  }
  return numbers;
}

}  // namespace

Seating::Seating(Settings wanted, const system::Processor& processor) : settings_(std::move(wanted)) {
  Settings& s = settings_;
  Cpus cpus = processor.cpus;
  if (!s.uses_efficient_cores) drop(cpus, is_efficient);
  if (!s.uses_performance_cores) s.uses_performance_cores = !drop(cpus, std::not_fn(is_efficient));
  const bool must_keep_to_kind = cpus.size() < processor.cpus.size();
  if (!s.throughput && s.streams <= 1 && s.threads == 0) keep_close(cpus, processor.socket);

  // One request fills a core's vector units, so only throughput gains from a core's other hardware threads.
  const int cores = cores_in(cpus);
  const int usable = s.throughput && s.shares_cores ? static_cast<int>(cpus.size()) : cores;
  s.threads = std::min(s.threads == 0 ? std::min(usable, processor.threads) : s.threads, most_threads);
  s.streams = std::min(s.streams == 0 ? (s.throughput ? cores : 1) : s.streams, s.threads);
  if (s.compile_threads == 0) s.compile_threads = s.threads;

  // A model that takes only part of the machine does not know where the others are, so the system picks its nodes.
  const bool fills_nodes = s.threads >= cores;
  const size_t each = s.threads / s.streams;
  if (!s.pins_threads && !must_keep_to_kind && each == 1) return;
  const Cpus best = best_of(cpus, each * s.streams, processor.socket);
  bool has_places = false;
  for (size_t stream = 0; stream < s.streams; ++stream) {
    Cpus own;
    while (own.size() < each) own.push_back(best[(stream * each + own.size()) % best.size()]);
    std::vector<std::vector<int>>& places = streams_.emplace_back().places;
    places.assign(each, neighbourhood(cpus, own, fills_nodes));
    for (size_t i = 0; s.pins_threads && i < each; ++i) places[i] = {own[i].number};
    has_places |= places[0].size() < processor.cpus.size();
  }
  if (!has_places) streams_.clear();
}

Seating::Seat Seating::take(size_t& last) {
  if (streams_.empty()) return nullptr;
  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < streams_.size(); ++i) {
    if (streams_[i].users < streams_[last].users) last = i;
  }
  ++streams_[last].users;
  return Seat(&streams_[last]);
}

}  // namespace tannin::runtime
