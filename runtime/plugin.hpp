#pragma once

// All that a device supplies: buffers, a queue and kernels. The passes, the planner and the executor are shared.

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "passes/pipeline.hpp"
#include "runtime/kernel.hpp"
#include "tannin/any.hpp"

namespace tannin::runtime {

/// What a device has built, each under a key that names all that it was built from and for.
using Binaries = std::map<std::string, std::string>;

/// What the user asked of one compiled model. A count of 0 leaves the choice to the device.
struct Settings {
  /// Favour many requests at once over the latency of one.
  bool throughput = false;
  /// Use no algorithm, such as Winograd's, that rounds more than a plain sum does.
  bool accuracy = false;
  bool profiling = false;
  int streams = 0;
  int threads = 0;
  int compile_threads = 0;
  /// Where the CPU's threads run: each on one hardware thread or not, more than one to a core or not, and on what kind.
  bool pins_threads = false;
  bool shares_cores = true;
  bool uses_performance_cores = true;
  bool uses_efficient_cores = true;
  /// Where the device may keep what is slow to make; empty for nowhere.
  std::string cache_folder;
  /// Those that an exported model came with, which the device may use while it loads kernels.
  std::weak_ptr<const Binaries> binaries;
  /// The most bytes that the device's models may hold together; 0 for no limit.
  size_t memory_limit = 0;
  /// Every setting by its key, for those that only one kind of device knows. It may lack any.
  AnyMap by_key;
};

/// Evenly spaced rows of bytes in a buffer.
struct Rows {
  const Buffer* buffer;
  size_t offset;
  /// Bytes from the start of one row to the next; at least the length of a row.
  size_t pitch;
};

/// The work of one request, done in order. One thread uses it at a time.
class Queue {
 public:
  virtual ~Queue() = default;

  /// `source` must stay unchanged until `finish` returns.
  virtual void write(const Buffer& buffer, size_t offset, std::span<const std::byte> source) = 0;
  /// `destination` is filled by the time that `finish` returns.
  virtual void read(const Buffer& buffer, size_t offset, std::span<std::byte> destination) = 0;
  /// Copies `rows` rows of `row_bytes` within the device. Neither count is zero, and the two buffers differ.
  virtual void copy(const Rows& source, const Rows& destination, size_t rows, size_t row_bytes) = 0;
  /// `times` is empty, or gets the device time of each task by the time that `finish` returns.
  virtual void run(std::span<Task* const> tasks, std::span<std::chrono::nanoseconds> times) = 0;
  /// Waits for all that was queued. Throws if any of it failed.
  virtual void finish() = 0;
  /// From now on, work that takes long may throw Cancelled part of the way once `*cancelled` is set. Null ends that.
  virtual void watch(const std::atomic<bool>* /*cancelled*/) {}
};

/// Kernels that have no weights yet, so that a model's memory is known before any of it is allocated.
struct Kernels {
  std::vector<std::unique_ptr<Kernel>> list;
  /// What `load` will allocate.
  size_t weight_bytes = 0;
  /// Packs the weights and builds the programs, on all cores. Afterwards no kernel holds a constant. It may be null.
  std::function<void()> load;
};

/// A device, set up for one compiled model. It outlives the buffers, kernels and queues that it makes.
/// Any thread may call it.
class Backend : public passes::Target {
 public:
  Backend(std::shared_ptr<Ledger> device, const Settings& settings)
      : ledger_(std::make_shared<Ledger>(std::move(device), settings.memory_limit)) {}

  /// All that it allocates is charged here.
  const std::shared_ptr<Ledger>& ledger() const { return ledger_; }

  /// One for each of some supported nodes, which outlive them.
  virtual Kernels create(std::span<const ir::Node* const> nodes) = 0;
  /// Copies a constant to the device, as `constant.type()`, without holding all of it on the host.
  virtual std::unique_ptr<Buffer> upload(const ir::Constant& constant) = 0;
  virtual std::unique_ptr<Buffer> allocate(size_t bytes, Purpose purpose) = 0;
  /// A buffer over the caller's memory, or null if the device cannot work in host memory.
  virtual std::unique_ptr<Buffer> borrow(std::span<std::byte> memory) = 0;
  /// For a device that cannot `borrow`: a buffer over the tensor's memory for one run, or null if it must be copied.
  /// Never null for a remote tensor. For others, `Queue::write` and `read` are still called, but move nothing.
  virtual std::unique_ptr<Buffer> wrap(const Tensor& /*tensor*/, bool /*is_written*/) { return nullptr; }
  /// A tensor in the host memory that the device reaches fastest. It may outlive the backend.
  virtual Tensor host_tensor(element::Type type, const Shape& shape) { return {type, shape}; }
  virtual std::unique_ptr<Queue> make_queue() = 0;

  virtual size_t largest_buffer() const = 0;
  /// A view's start and row stride are multiples of the greatest common divisor of this and its row length, in
  /// elements. So a kernel knows, when it is created, whether rows of whole vectors are aligned.
  virtual int64_t row_alignment() const { return 1; }
  /// The settings in force, with every choice made.
  virtual Settings settings() const = 0;
  /// What the user should be told of how the model was compiled.
  virtual std::vector<std::string> notices() const { return {}; }
  /// False runs the graph as it was read, without `passes::optimize`.
  virtual bool optimizes() const { return true; }
  /// True under a tool such as Oclgrind, which sees overruns and reads of unwritten memory only if each tensor has an
  /// exact, unfilled buffer of its own.
  virtual bool is_sanitized() const { return false; }
  /// Those of its kernels, for an exported model.
  virtual Binaries binaries() const { return {}; }

 private:
  std::shared_ptr<Ledger> ledger_;
};

class Sharing;

class Device {
 public:
  explicit Device(std::shared_ptr<Ledger> ledger = std::make_shared<Ledger>()) : ledger_(std::move(ledger)) {}
  virtual ~Device() = default;

  const std::shared_ptr<Ledger>& ledger() const { return ledger_; }

  /// The device's read-only properties, with their values now: FULL_DEVICE_NAME and so on.
  virtual AnyMap properties() const = 0;
  /// True for a CPU driver that stands in for a GPU. AUTO never picks one.
  virtual bool is_stand_in() const { return false; }
  /// Null if it shares nothing with the user's program.
  virtual Sharing* sharing() { return nullptr; }
  /// The backend keeps alive whatever it needs of the device.
  virtual std::unique_ptr<Backend> open(const Settings& settings) = 0;

 private:
  std::shared_ptr<Ledger> ledger_;
};

/// The devices of one kind, best first.
struct Discovery {
  std::vector<std::shared_ptr<Device>> devices;
  /// If there are none: why, and what to do about it.
  std::string absence;
};

}  // namespace tannin::runtime

/// The one entry point of a plugin library. It is called once in a process, and the library is never unloaded.
extern "C" __attribute__((visibility("default"))) void tannin_discover(tannin::runtime::Discovery& discovery);
