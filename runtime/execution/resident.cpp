#include "runtime/execution/resident.hpp"

#include "runtime/execution/shapes.hpp"
#include "system/error.hpp"

namespace tannin::runtime {

void Holder::resize(const Routine& routine, SharedFact shape) {
  const size_t bytes = bytes_of(*shape);
  const size_t limit = routine.backend().largest_buffer();
  require(bytes <= limit, "The tensor {} takes {} bytes, but the largest buffer on this device has {}.", *shape, bytes,
          limit);
  fact = nullptr;
  memory.reserve(routine.backend(), bytes, purpose, routine.is_sanitized());
  fact = std::move(shape);
}

void Holder::assign(const Routine& routine, const Resident& source, Queue& queue) {
  resize(routine, source.fact);
  queue_copy(source.address, memory.address(), bytes_of(*fact), queue);
}

void queue_copy(const Address& source, const Address& destination, size_t bytes, Queue& queue) {
  if (bytes != 0)
    queue.copy({source.buffer, source.offset, bytes}, {destination.buffer, destination.offset, bytes}, 1, bytes);
}

}  // namespace tannin::runtime
