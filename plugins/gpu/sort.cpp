#include "plugins/gpu/sort.hpp"

#include <algorithm>
#include <bit>

#include "plugins/gpu/parameters.hpp"

namespace tannin::gpu {

KeyLines::KeyLines(Task& task, const Program& program, int64_t lines, int64_t length)
    : task_(task),
      program_(program),
      lines_(lines),
      pitch_(length),
      length_(length),
      keys_(task.reserve(narrow(lines * length) * sizeof(uint64_t))),
      spare_(task.reserve(lines * length * sizeof(uint64_t))) {}

void KeyLines::sort(int64_t kept, By by) {
  for (int64_t run = 1; run < length_; run *= merged_runs, std::swap(keys_, spare_)) {
    task_.launch(program_, "merge_runs",
                 Grid::of_items(lines_ * length_, merged_runs * search_cost(std::min(run, kept))),
                 {lines_, pitch_, divisor(length_), kept, static_cast<int>(by), run, keys_, spare_});
  }
  length_ = kept;
}

double search_cost(int64_t keys) { return std::bit_width(static_cast<uint64_t>(keys)) * operations_per_access; }

}  // namespace tannin::gpu
