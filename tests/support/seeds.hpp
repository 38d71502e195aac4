#pragma once

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>

namespace tannin::test {

/// Whether `./dev fuzz` has asked for other seeds than the quick run's.
inline bool is_fuzzing() { return std::getenv("TANNIN_FUZZ_COUNT") != nullptr; }

/// Tries the seeds below `quick_count`, or TANNIN_FUZZ_COUNT of them from TANNIN_FUZZ_FIRST on.
template <typename Attempt>
void for_each_seed(uint64_t quick_count, const Attempt& attempt) {
  const auto setting = [](const char* name, uint64_t otherwise) -> uint64_t {
    const char* text = std::getenv(name);
    return text == nullptr ? otherwise : std::stoull(text);
  };
  const uint64_t first = setting("TANNIN_FUZZ_FIRST", 0);
  const uint64_t end = first + setting("TANNIN_FUZZ_COUNT", quick_count);
  for (uint64_t seed = first; seed < end; ++seed) {
    // A crash leaves its seed on the terminal.
    if (is_fuzzing()) std::cerr << "seed " << seed << '\r';
    attempt(seed);
  }
}

}  // namespace tannin::test
