#include "plugins/cpu/job.hpp"

namespace tannin::cpu {
namespace {

// Sharing a stage costs a few transfers of a cache line between cores; a chunk should be worth several times that.
constexpr double least_chunk_cycles = 2000;
// Enough for the others to even out a thread that is slow or late.
constexpr int64_t chunks_per_thread = 8;

// A vector of weights takes about as long to come from memory as its products with this many rows.
constexpr int64_t rows_to_hide_weights = 60;

}  // namespace

int64_t Machine::chunks_for(double cycles, int64_t most) const {
  const double wanted = std::min<double>(cycles / least_chunk_cycles, threads == 1 ? 1 : threads * chunks_per_thread);
  const int64_t chunks = std::max<int64_t>(1, std::min(static_cast<int64_t>(wanted), most));
  return chunks > threads ? chunks / threads * threads : chunks;
}

// A thread that keeps to its rows finds them in its own cache, layer after layer. But it reads all the weights, which
// only hides behind the products of enough rows.
bool Machine::splits_columns(int64_t rows, int64_t columns) const {
  return columns > rows && rows < rows_to_hide_weights * threads;
}

void Job::add_stage(int64_t chunks, int64_t scratch, std::function<void(int64_t, float*)> run) {
  if (chunks > 0) stages_.push_back({chunks, scratch, std::move(run)});
}

void Job::add_loop(int64_t count, double cycles, int64_t scratch, std::function<void(Range, float*)> run) {
  if (count == 0) return;
  const int64_t chunks = machine.chunks_for(cycles * count, count);
  add_stage(chunks, scratch,
            [=, run = std::move(run)](int64_t chunk, float* memory) { run(part_of(count, chunks, chunk), memory); });
}

void Job::add_copy(const View& source, const View& destination) {
  const size_t size = source.type.size();
  add_loop(source.count(), size / 16.0, 0, [&source, &destination, size](Range part, float*) {
    if (data_of(source) == data_of(destination)) return;
    std::copy_n(data_of<std::byte>(source) + part.first * size, part.size() * size,
                data_of<std::byte>(destination) + part.first * size);
  });
}

size_t Job::queue_bytes() const {
  return stages_.empty()
             ? 0
             : std::ranges::max_element(stages_, {}, &Stage::scratch)->scratch * machine.threads * sizeof(float);
}

void Job::place_in_shared(View& view) {
  shared_views_.emplace_back(&view, reserve_shared(std::max<int64_t>(view.count(), 1)));
}

void Job::bind(const runtime::Buffer* scratch, size_t offset) {
  if (scratch != nullptr) shared_ = reinterpret_cast<float*>(scratch->host() + offset);
  for (const auto& [view, place] : shared_views_) {
    view->buffer = scratch;
    view->offset = offset + place * sizeof(float);
  }
  for (const auto& action : when_bound_) action();
}

}  // namespace tannin::cpu
