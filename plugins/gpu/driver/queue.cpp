#include "plugins/gpu/driver/queue.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <utility>

#include "plugins/gpu/driver/staging.hpp"
#include "plugins/gpu/driver/task.hpp"
#include "system/error.hpp"

namespace tannin::gpu {
namespace {

using namespace std::chrono_literals;

// Systems reset a GPU that is busy with one submission for a second or two. At a quarter of its peak rate, this much
// work takes 100 ms.
constexpr double peak_seconds_per_slice = 0.025;
// A wait for more work than this sleeps from its start.
constexpr double most_eagerly_awaited_seconds = 0.005;
constexpr size_t first_flush = 4;
// The host fills the next piece of pinned memory while the device takes this one.
constexpr size_t transfer_piece = 1 << 20;

constexpr cl_int no_fault = 0;

class Queue final : public runtime::Queue {
 public:
  Queue(const Context& context, bool profiling, std::span<const cl_queue_properties> hints)
      : context_(context), profiling_(profiling), queue_(context.make_queue(profiling, hints)), staging_(context) {}
  // Transfers that an error left behind must not outlive the request's memory.
  ~Queue() override {
    try {
      context_.finish(queue_.get());
    } catch (const Exception&) {  // NOLINT(bugprone-empty-catch): a lost device transfers nothing more
    }
  }

  void write(const runtime::Buffer& buffer, size_t offset, std::span<const std::byte> source) override {
    context_.require_answering();
    if (DeviceBuffer::wraps(buffer, offset, source.data())) return;
    std::byte* pinned = staging_.take(source);
    const size_t piece = pinned != nullptr ? transfer_piece : source.size();
    for (size_t done = 0; done < source.size(); done += piece) {
      const size_t bytes = std::min(piece, source.size() - done);
      const void* from = pinned != nullptr ? std::memcpy(pinned + done, &source[done], bytes) : &source[done];
      check(clEnqueueWriteBuffer(queue_.get(), DeviceBuffer::handle(&buffer), CL_FALSE, offset + done, bytes, from, 0,
                                 nullptr, nullptr),
            "copy to the device");
      flush();
    }
  }

  void read(const runtime::Buffer& buffer, size_t offset, std::span<std::byte> destination) override {
    context_.require_answering();
    if (destination.empty()) return;
    if (DeviceBuffer::wraps(buffer, offset, destination.data())) return show_to_host(buffer);
    std::byte* pinned = staging_.take(destination);
    check(clEnqueueReadBuffer(queue_.get(), DeviceBuffer::handle(&buffer), CL_FALSE, offset, destination.size(),
                              pinned != nullptr ? pinned : destination.data(), 0, nullptr, nullptr),
          "copy from the device");
    if (pinned != nullptr) arrivals_.push_back({pinned, destination});
  }

  void copy(const runtime::Rows& source, const runtime::Rows& destination, size_t rows, size_t row_bytes) override {
    cl_mem from = DeviceBuffer::handle(source.buffer);
    cl_mem to = DeviceBuffer::handle(destination.buffer);
    const size_t from_origin[] = {source.offset, 0, 0};
    const size_t to_origin[] = {destination.offset, 0, 0};
    const size_t region[] = {row_bytes, rows, 1};
    const bool is_contiguous = rows == 1 || (source.pitch == row_bytes && destination.pitch == row_bytes);
    check(is_contiguous ? clEnqueueCopyBuffer(queue_.get(), from, to, source.offset, destination.offset,
                                              rows * row_bytes, 0, nullptr, nullptr)
                        : clEnqueueCopyBufferRect(queue_.get(), from, to, from_origin, to_origin, region, source.pitch,
                                                  0, destination.pitch, 0, 0, nullptr, nullptr),
          "copy within the device");
  }

  void run(std::span<runtime::Task* const> tasks, std::span<std::chrono::nanoseconds> times) override {
    std::ranges::fill(times, 0ns);
    for (size_t i = 0; i < tasks.size(); ++i) {
      const auto& task = *static_cast<const Task*>(tasks[i]);
      const Fault& fault = task.fault();
      if (fault.flag) write(*fault.flag, 0, std::as_bytes(std::span(&no_fault, 1)));
      for (const Launch& launch : task.launches()) enqueue(launch, profiling_ && !times.empty() ? &times[i] : nullptr);
      if (fault.flag)
        read(*fault.flag, 0, std::as_writable_bytes(std::span(&reports_.emplace_back(fault.message).flag, 1)));
      // Some drivers start nothing until they are told to, and telling them is not free.
      ++tasks_queued_;
      if (tasks_queued_ >= first_flush && std::has_single_bit(tasks_queued_)) flush();
    }
  }

  void finish() override {
    const std::vector<Arrival> arrivals = std::exchange(arrivals_, {});
    const std::vector<Timing> timings = std::exchange(timings_, {});
    const std::deque<Report> reports = std::exchange(reports_, {});
    const bool is_long = std::exchange(seconds_queued_, 0) > most_eagerly_awaited_seconds || last_slice_;
    last_slice_.reset();
    tasks_queued_ = 0;
    context_.finish(queue_.get(), is_long ? Wait::asleep : Wait::eager);

    for (const auto& [pinned, destination] : arrivals) std::memcpy(destination.data(), pinned, destination.size());
    staging_.reset();
    for (const auto& [message, flag] : reports) require(flag == no_fault, "{}", message);
    for (const auto& [event, time] : timings) {
      *time +=
          std::chrono::nanoseconds(query<cl_ulong>(clGetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_END) -
                                   query<cl_ulong>(clGetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_START));
    }
  }

  void watch(const std::atomic<bool>* cancelled) override { cancelled_ = cancelled; }

 private:
  struct Arrival {
    const std::byte* pinned;
    std::span<std::byte> destination;
  };
  struct Report {
    std::string message;
    cl_int flag = no_fault;
  };
  struct Timing {
    Owned<cl_event> event;
    std::chrono::nanoseconds* time;
  };

  void flush() { check(clFlush(queue_.get()), "start its work"); }

  // Where the memory is truly shared, this copies nothing.
  void show_to_host(const runtime::Buffer& buffer) {
    cl_mem memory = DeviceBuffer::handle(&buffer);
    cl_int status = CL_SUCCESS;
    void* mapped =
        clEnqueueMapBuffer(queue_.get(), memory, CL_FALSE, CL_MAP_READ, 0, buffer.size(), 0, nullptr, nullptr, &status);
    check(status, "map an output");
    check(clEnqueueUnmapMemObject(queue_.get(), memory, mapped, 0, nullptr, nullptr), "map an output");
  }

  // The host stays at most two slices ahead of the device, so a request that is cancelled has little left to wait for.
  void end_slice() {
    seconds_queued_ = 0;
    const Owned<cl_event> previous = std::exchange(last_slice_, mark(queue_.get()));
    if (previous) context_.await(previous.get(), Wait::asleep);
    if (cancelled_ != nullptr && *cancelled_) throw Cancelled("The inference was cancelled.");
  }

  void enqueue(const Launch& launch, std::chrono::nanoseconds* time) {
    const Grid& grid = launch.grid;
    const double seconds = grid.operations / context_.hardware().peak_rate;
    const int64_t step = ir::ceil_div(grid.groups, 1 + static_cast<int64_t>(seconds / peak_seconds_per_slice));
    for (int64_t first = 0; first < grid.groups; first += step) {
      const int64_t groups = std::min(step, grid.groups - first);
      const double share = seconds * static_cast<double>(groups) / static_cast<double>(grid.groups);
      if (seconds_queued_ + share > peak_seconds_per_slice) end_slice();
      seconds_queued_ += share;

      const size_t group_size = grid.group_size;
      const size_t offset = first * group_size;
      const size_t items = groups * group_size;
      cl_event event = nullptr;
      check(clEnqueueNDRangeKernel(queue_.get(), launch.kernel.get(), 1, &offset, &items, &group_size, 0, nullptr,
                                   time != nullptr ? &event : nullptr),
            "launch a kernel");
      if (time != nullptr) timings_.push_back({Owned<cl_event>(event), time});
    }
  }

  const Context& context_;
  bool profiling_;
  Owned<cl_command_queue> queue_;
  Staging staging_;
  std::vector<Arrival> arrivals_;
  std::vector<Timing> timings_;
  /// The device writes to them, so they never move.
  std::deque<Report> reports_;
  const std::atomic<bool>* cancelled_ = nullptr;
  /// What the launches since the last slice would take at the peak rate.
  double seconds_queued_ = 0;
  Owned<cl_event> last_slice_;
  size_t tasks_queued_ = 0;
};

}  // namespace

std::unique_ptr<runtime::Queue> make_queue(const Context& context, bool profiling,
                                           std::span<const cl_queue_properties> hints) {
  return std::make_unique<Queue>(context, profiling, hints);
}

}  // namespace tannin::gpu
