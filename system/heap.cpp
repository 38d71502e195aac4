#include "system/heap.hpp"

#include <utility>

#include "system/error.hpp"
#include "system/room.hpp"

namespace tannin::system {
namespace {

// Filling this much takes a hundred times as long as counting it. A meter's own work needs no such block.
constexpr size_t least_metered_bytes = 64 << 10;

thread_local HeapMeter* meter = nullptr;

}  // namespace

void admit_block(size_t bytes) {
  if (bytes < least_metered_bytes) return;
  if (bytes >= least_checked_bytes) {
    const Room room = host_room();
    require(bytes <= room.free(), "Out of host memory: {} is needed, but {}. Use smaller inputs or free some memory.",
            in_units(bytes), room);
  }
  if (meter != nullptr) meter->change_to(meter->total_ + bytes);
}

// The block may be older than the meter.
void dismiss_block(size_t bytes) {
  if (bytes >= least_metered_bytes && meter != nullptr)
    meter->change_to(meter->total_ - std::min(bytes, meter->total_));
}

HeapMeter::HeapMeter(std::function<void(size_t)> on_change)
    : on_change_(std::move(on_change)), outer_(std::exchange(meter, this)) {}

HeapMeter::~HeapMeter() { meter = outer_; }

void HeapMeter::change_to(size_t total) {
  on_change_(total);
  total_ = total;
}

}  // namespace tannin::system

// operator new(size_t) and operator delete(void*, size_t), by the names that the linker's --wrap gives them. The real
// ones are the program's, so it may still replace them.
void* real_new(size_t bytes) asm("__real__Znwm");
void real_delete(void* block, size_t bytes) asm("__real__ZdlPvm");
void* checked_new(size_t bytes) asm("__wrap__Znwm");
void checked_delete(void* block, size_t bytes) asm("__wrap__ZdlPvm");

void* checked_new(size_t bytes) {
  tannin::system::admit_block(bytes);
  return real_new(bytes);
}

void checked_delete(void* block, size_t bytes) {
  real_delete(block, bytes);
  tannin::system::dismiss_block(bytes);
}
