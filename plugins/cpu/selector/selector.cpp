// Loads the build of the CPU plugin for the best instruction set that the processor has and TANNIN_MAX_ISA allows.

#include <algorithm>
#include <cstdlib>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "plugins/cpu/selector/entry.hpp"
#include "runtime/plugin.hpp"
#include "system/error.hpp"
#include "system/library.hpp"
#include "system/text.hpp"

namespace tannin::cpu {
namespace {

struct InstructionSet {
  std::string name;
  bool is_present;
  Extensions extensions;
};

// Best first.
std::vector<InstructionSet> instruction_sets() {
#ifdef __x86_64__
  const bool sse4 = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq");
  // Older compilers have no names for these two.
  unsigned features = 0;
  unsigned unused = 0;
  __get_cpuid_count(7, 1, &features, &unused, &unused, &unused);
  const bool avx_vnni = (features & 1U << 4) != 0;
  const bool bf16 = (features & 1U << 5) != 0;
  return {{"avx512_vnni", avx512 && __builtin_cpu_supports("avx512vnni"), {true, bf16}},
          {"avx512", avx512},
          {"avx2_vnni", avx2 && avx_vnni, {true}},
          {"avx2", avx2},
          {"sse4", sse4}};
#else
  return {{"neon", true}};
#endif
}

InstructionSet choose_instruction_set() {
  const std::vector<InstructionSet> sets = instruction_sets();
  auto allowed = sets.begin();
  if (const char* cap = std::getenv("TANNIN_MAX_ISA"); cap != nullptr && *cap != '\0') {
    allowed = std::ranges::find(sets, lower_case(cap), &InstructionSet::name);
    require(allowed != sets.end(), "TANNIN_MAX_ISA is '{:.80}'. Unset it, or use one of {}.", cap,
            join(sets, ", ", [](const InstructionSet& set) { return set.name; }));
  }
  const auto chosen = std::ranges::find(allowed, sets.end(), true, &InstructionSet::is_present);
  require(chosen != sets.end(),
          "The processor lacks SSE4.2. In a virtual machine, choose a CPU model that has it, such as 'host'.");
  return *chosen;
}

}  // namespace
}  // namespace tannin::cpu

void tannin_discover(tannin::runtime::Discovery& discovery) {
  const tannin::cpu::InstructionSet set = tannin::cpu::choose_instruction_set();
  const std::string library = "tannin_cpu_" + set.name.substr(0, set.name.find('_'));
  reinterpret_cast<decltype(&tannin_discover_cpu)>(tannin::system::load_sibling_symbol(library, "tannin_discover_cpu"))(
      discovery, set.extensions);
}
