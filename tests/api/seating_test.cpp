#include "runtime/seating.hpp"

#include <sched.h>

#include "tests/api/models.hpp"

namespace tannin::test {
namespace {

using runtime::Seating;
using runtime::Settings;
using testing::ElementsAre;

/// Two sockets, each a NUMA node with two cores. CPU n + 4 is the second thread of core n.
system::Processor server() {
  system::Processor processor{.threads = 8, .socket = 1};
  for (int cpu = 0; cpu < 8; ++cpu) processor.cpus.push_back({cpu, cpu % 4, cpu % 4 / 2, cpu % 4 / 2});
  return processor;
}

/// Two performance cores with two threads each, and then efficient ones.
system::Processor laptop(int efficient) {
  system::Processor processor{.threads = 4 + efficient, .socket = 0};
  for (int cpu = 0; cpu < processor.threads; ++cpu) {
    processor.cpus.push_back({.number = cpu, .core = cpu < 4 ? cpu / 2 * 2 : cpu, .is_efficient = cpu >= 4});
  }
  return processor;
}

/// As in "2 x 1: 0 | 1": streams, threads in each, and where the last thread of each stream may run.
std::string seats(const Settings& settings, const system::Processor& processor) {
  Seating seating(settings, processor);
  const int streams = seating.settings().streams;
  std::string text = std::to_string(streams) + " x " + std::to_string(seating.settings().threads / streams);
  std::vector<Seating::Seat> taken;
  for (size_t last = 0; taken.size() < streams && taken.emplace_back(seating.take(last));) {
    text += taken.size() == 1 ? ":" : " |";
    for (const int cpu : taken.back()->places.back()) text += " " + std::to_string(cpu);
  }
  return text;
}

TEST(Seating, KeepsEachStreamWithinANumaNode) {
  EXPECT_EQ(seats({}, server()), "1 x 2: 2 3 6 7");
  EXPECT_EQ(seats({.streams = 2}, server()), "2 x 2: 2 3 6 7 | 0 1 4 5");
  EXPECT_EQ(seats({.throughput = true}, server()), "4 x 2: 2 3 6 7 | 2 3 6 7 | 0 1 4 5 | 0 1 4 5");
  EXPECT_EQ(seats({.throughput = true, .shares_cores = false}, server()), "4 x 1");
  EXPECT_EQ(seats({.threads = 4}, server()), "1 x 4");
}

TEST(Seating, LeavesAModelThatTakesPartOfTheMachineToTheSystem) {
  system::Processor container = server();
  container.threads = 3;
  EXPECT_EQ(seats({.throughput = true}, container), "3 x 1");
  EXPECT_EQ(seats({.threads = 2}, server()), "1 x 2");
}

TEST(Seating, WaitsForEfficientCoresOnlyWhereTheyAreMany) {
  EXPECT_EQ(seats({}, laptop(2)), "1 x 2: 0 1 2 3");
  EXPECT_EQ(seats({}, laptop(8)), "1 x 10");
  EXPECT_EQ(seats({.throughput = true}, laptop(2)), "4 x 1");
  EXPECT_EQ(seats({.uses_efficient_cores = false}, laptop(8)), "1 x 2: 0 1 2 3");
  EXPECT_EQ(seats({.threads = 1, .uses_performance_cores = false}, laptop(2)), "1 x 1: 4 5");
  EXPECT_TRUE(Seating({.uses_performance_cores = false}, server()).settings().uses_performance_cores);
}

TEST(Seating, PinsToDifferentCoresBeforeItSharesOne) {
  EXPECT_EQ(seats({.streams = 3, .threads = 3, .pins_threads = true}, laptop(2)), "3 x 1: 0 | 2 | 4");
  EXPECT_EQ(seats({.streams = 5, .threads = 5, .pins_threads = true}, laptop(0)), "5 x 1: 0 | 1 | 2 | 3 | 0");
}

TEST(Seating, ReadsTheSystemsDescription) {
  const ScratchFolder devices;
  for (const auto& [file, text] :
       std::map<std::string, std::string>{{"cpu_atom/cpus", "4-5,9\n"},
                                          {"system/node/has_cpu", "0,2\n"},
                                          {"system/node/node2/cpulist", "1,8-11\n"},
                                          {"system/cpu/cpu1/topology/thread_siblings_list", "0-1\n"},
                                          {"system/cpu/cpu1/topology/physical_package_id", "3\n"},
                                          {"system/cpu/cpu7/cpu_capacity", "380\n"}}) {
    std::filesystem::create_directories((devices.path() / file).parent_path());
    devices.write(file, text);
  }
  std::vector<std::array<int, 4>> found;
  for (const system::Cpu& cpu : system::describe_cpus(devices.path(), std::vector{1, 7, 9})) {
    found.push_back({cpu.core, cpu.numa_node, cpu.socket, static_cast<int>(cpu.is_efficient)});
  }
  EXPECT_THAT(found, ElementsAre(ElementsAre(0, 2, 3, 0), ElementsAre(7, 0, 0, 1), ElementsAre(9, 2, 0, 1)));
}

TEST(Seating, PinningGivesTheCallersThreadBack) {
  const std::vector<system::Cpu> cpus = system::describe_processor().cpus;
  {
    const system::Confinement place(std::vector{cpus.back().number});
    EXPECT_EQ(sched_getcpu(), cpus.back().number);
    EXPECT_EQ(Core().compile_model(doubling({1}), "CPU").get_property(inference_num_threads), 1);
  }
  const CompiledModel compiled = Core().compile_model(doubling({1 << 20}), "CPU", affinity(Affinity::CORE));
  compiled.create_infer_request().infer();
  EXPECT_TRUE(compiled.get_property(hint::enable_cpu_pinning));
  EXPECT_EQ(system::describe_processor().cpus.size(), cpus.size());
}

}  // namespace
}  // namespace tannin::test
