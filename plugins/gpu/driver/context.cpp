#include "plugins/gpu/driver/context.hpp"

#include <algorithm>
#include <thread>

#include "runtime/devices.hpp"
#include "system/error.hpp"

namespace tannin::gpu {
namespace {

using namespace std::chrono_literals;

// Past this time, napping costs under 3% of a wait.
constexpr auto longest_eager_wait = 5ms;
constexpr auto nap = 100us;
// Work comes in slices of about 100 ms, and systems reset a GPU that has not finished one after ten seconds at most.
constexpr auto longest_wait = 60s;

// Long enough for other threads to take the driver's lock. To yield would lose a whole time slice on a busy host.
void spin() {
  const auto end = std::chrono::steady_clock::now() + 2us;
  while (std::chrono::steady_clock::now() < end) {
  }
}

/// Queues a read or a write, by one of the driver's two calls for it.
cl_int copy(auto stretch, auto rows, cl_command_queue queue, const runtime::Buffer& buffer, const Box& box,
            auto* host) {
  if (box.bytes() == 0) return CL_SUCCESS;
  cl_mem memory = DeviceBuffer::handle(&buffer);
  if (box.is_one_stretch())
    return stretch(queue, memory, CL_FALSE, box.first(), box.bytes(), host, 0, nullptr, nullptr);
  constexpr std::array<size_t, 3> corner{};
  return rows(queue, memory, CL_FALSE, box.origin.data(), corner.data(), box.sizes.data(), box.row_pitch,
              box.slice_pitch, 0, 0, host, 0, nullptr, nullptr);
}

Owned<cl_context> make_context(const Hardware& hardware, cl_context given) {
  if (given != nullptr) {
    check(clRetainContext(given), "keep a context");
    return Owned<cl_context>(given);
  }
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                              reinterpret_cast<cl_context_properties>(hardware.platform), 0};
  return create("open " + hardware.name, clCreateContext, properties, 1, &hardware.id, nullptr, nullptr);
}

}  // namespace

Owned<cl_event> mark(cl_command_queue queue) {
  cl_event event = nullptr;
  check(clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event), "queue a marker");
  Owned<cl_event> owned(event);
  check(clFlush(queue), "start its work");
  return owned;
}

Context::Shared::Shared(Hardware device, cl_context given)
    : hardware(std::move(device)), context(make_context(hardware, given)), programs(context.get(), hardware) {}

Context::Context(Hardware hardware, std::shared_ptr<runtime::Ledger> ledger, cl_context context)
    : shared_(std::make_shared<Shared>(std::move(hardware), context)), ledger_(std::move(ledger)) {
  shared_->transfers = make_queue(false);
}

Owned<cl_command_queue> Context::make_queue(bool profiling, std::span<const cl_queue_properties> hints) const {
  const cl_command_queue_properties flags = profiling ? CL_QUEUE_PROFILING_ENABLE : 0;
  if (hints.empty()) return create("make a queue", clCreateCommandQueue, handle(), hardware().id, flags);
  std::vector<cl_queue_properties> properties(hints.begin(), hints.end());
  properties.insert(properties.end(), {CL_QUEUE_PROPERTIES, flags, 0});
  return create("make a queue", clCreateCommandQueueWithProperties, handle(), hardware().id, properties.data());
}

void Context::check_size(size_t bytes) const {
  require(bytes <= hardware().largest_buffer,
          "A buffer of {} bytes is needed, but the largest that {} allows has {}. Use a smaller batch or input.", bytes,
          hardware().name, hardware().largest_buffer);
}

// Drivers allocate on first use, when a failure can no longer be told from others, so the limits are checked here.
BufferPointer Context::make_buffer(size_t bytes, runtime::Purpose purpose, cl_mem_flags flags,
                                   const void* contents) const {
  check_size(bytes);
  runtime::Ledger::Charge charge(ledger_, purpose, bytes);
  Owned<cl_mem> memory = create(fmt::format("allocate {} bytes", bytes), clCreateBuffer, handle(), flags,
                                std::max<size_t>(bytes, 1), const_cast<void*>(contents));
  return std::make_unique<DeviceBuffer>(std::move(memory), bytes, std::move(charge));
}

BufferPointer Context::allocate(size_t bytes, runtime::Purpose purpose) const {
  return make_buffer(bytes, purpose, CL_MEM_READ_WRITE, nullptr);
}

BufferPointer Context::copy_of(std::span<const std::byte> contents, runtime::Purpose purpose) const {
  if (contents.empty()) return allocate(0, purpose);
  return make_buffer(contents.size(), purpose, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, contents.data());
}

void Context::require_answering() const {
  require(!shared_->is_stalled, "{} has stopped answering: it was lost, or its driver hangs. Start the program again.",
          hardware().name);
}

void Context::write(const runtime::Buffer& buffer, const Box& box, const std::byte* source) const {
  require_answering();
  check(copy(clEnqueueWriteBuffer, clEnqueueWriteBufferRect, transfers(), buffer, box, source), "copy to the device");
  finish(transfers());
}

void Context::read(const runtime::Buffer& buffer, const Box& box, std::byte* destination) const {
  require_answering();
  check(copy(clEnqueueReadBuffer, clEnqueueReadBufferRect, transfers(), buffer, box, destination),
        "copy from the device");
  finish(transfers());
}

void Context::await(cl_event event, Wait wait) const {
  const auto start = std::chrono::steady_clock::now();
  cl_int state = CL_QUEUED;
  while (true) {
    // The time comes first, so that a process that was stopped for a while does not blame the device.
    const auto waited = std::chrono::steady_clock::now() - start;
    check(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr), "report progress");
    if (state <= CL_COMPLETE) break;
    if (waited > longest_wait && hardware().kind != Hardware::Kind::stand_in) shared_->is_stalled = true;
    require_answering();
    if (wait == Wait::eager && waited < longest_eager_wait) {
      spin();
    } else {
      std::this_thread::sleep_for(nap);
    }
  }
  check(state, "finish its work");
}

void Context::finish(cl_command_queue queue, Wait wait) const {
  require(shared_->generation == system::process_generation(), runtime::gpu_after_fork);
  Owned<cl_event> end;
  try {
    end = mark(queue);
  } catch (const Exception&) {
    // The caller is about to free the memory that is being copied.
    if (!shared_->is_stalled) clFinish(queue);
    throw;
  }
  // A stand-in cannot be lost, and needs the core that would watch it.
  if (hardware().kind != Hardware::Kind::stand_in) await(end.get(), wait);
  cl_event event = end.get();
  check(clWaitForEvents(1, &event), "finish its work");
}

}  // namespace tannin::gpu
