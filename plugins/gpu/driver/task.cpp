#include "plugins/gpu/driver/task.hpp"

#include <cstdlib>
#include <numeric>

#include "plugins/gpu/parameters.hpp"
#include "system/error.hpp"

namespace tannin::gpu {
namespace {

// Kernels index with 32 bits, and step a tile past the end before they check.
constexpr int64_t largest_index = (int64_t{1} << 31) - (1 << 20);
// A memory transaction of any GPU.
constexpr int64_t scratch_alignment = 128;

void set_argument(cl_kernel kernel, cl_uint position, size_t size, const void* value) {
  check(clSetKernelArg(kernel, position, size, value), "set a kernel's argument");
}

// A misaligned load would cost the whole process its context.
void check_alignment(const runtime::View& view) {
  const int64_t alignment = std::gcd(view.row_length(), packed_run);
  require(view.count() == 0 || (view.offset % (alignment * view.type.size()) == 0 && view.row_stride % alignment == 0),
          "A tensor's rows are not aligned on the GPU. This is a fault in Tannin; please report it.");
}

}  // namespace

int narrow(int64_t value) {
  require(std::abs(value) <= largest_index,
          "The GPU kernels index at most {} elements, and {} are needed. Use a smaller batch or input, or the CPU.",
          largest_index, value);
  return static_cast<int>(value);
}

Memory::Memory(const runtime::View& view) : base(&view) {
  if (view.count() > 0) narrow(view.count() / view.row_length() * view.row_stride);
}

Memory Memory::plus_bytes(size_t bytes) const {
  Memory moved = *this;
  moved.offset += bytes;
  return moved;
}

void Arguments::add_bytes(const void* value, size_t size) {
  const auto* bytes = static_cast<const std::byte*>(value);
  list_.emplace_back(Value(bytes, bytes + size));
}

Grid Grid::of_items(int64_t items, double operations) {
  return {ir::ceil_div(narrow(items), usual_group), usual_group, static_cast<double>(items) * operations};
}

Memory Task::reserve(size_t bytes) {
  Memory part;
  part.base = Memory::Scratch{};
  part.offset = ir::round_up(scratch_bytes_, scratch_alignment);
  scratch_bytes_ = part.offset + bytes;
  return part;
}

Memory Task::fault(std::string message) {
  fault_ = {context_.allocate(sizeof(cl_int), runtime::Purpose::scratch), std::move(message)};
  return *fault_.flag;
}

void Task::launch(const Program& program, const char* entry, const Grid& grid, const Arguments& arguments) {
  if (narrow(grid.groups) == 0 || is_rehearsal_) return;
  Launch launch{program.kernel(entry), grid, {}};
  cl_uint position = 0;
  for (const auto& argument : arguments.list()) {
    if (const auto* value = std::get_if<Arguments::Value>(&argument)) {
      set_argument(launch.kernel.get(), position++, value->size(), value->data());
    } else {
      launch.memories.emplace_back(position, std::get<Memory>(argument));
      position += 2;
    }
  }
  launches_.push_back(std::move(launch));
}

void Task::bind(const runtime::Buffer* scratch, size_t scratch_offset) {
  for (const Launch& launch : launches_) {
    for (const auto& [position, memory] : launch.memories) {
      const runtime::Buffer* buffer = scratch;
      cl_ulong offset = memory.offset;
      if (const auto* view = std::get_if<const runtime::View*>(&memory.base)) {
        check_alignment(**view);
        buffer = (*view)->buffer;
        offset += (*view)->offset;
      } else if (const auto* fixed = std::get_if<const runtime::Buffer*>(&memory.base)) {
        buffer = *fixed;
      } else {
        offset += scratch_offset;
      }
      cl_mem handle = DeviceBuffer::handle(buffer);
      set_argument(launch.kernel.get(), position, sizeof(cl_mem), static_cast<const void*>(&handle));
      set_argument(launch.kernel.get(), position + 1, sizeof offset, &offset);
    }
  }
}

}  // namespace tannin::gpu
