#pragma once

// A prepared node is a list of launches, each with its own kernel object, so that a run sets no argument.

#include <variant>
#include <vector>

#include "plugins/gpu/driver/context.hpp"
#include "runtime/kernel.hpp"

namespace tannin::gpu {

/// A size or index as kernels hold it. Throws if it is too large for them.
int narrow(int64_t value);

/// A place in device memory, which may only be known once the task is bound. A kernel takes it as MEMORY(name).
struct Memory {
  struct Scratch {};

  /// A null pointer.
  Memory() = default;
  /// Throws if the tensor has more elements than kernels can index.
  Memory(const runtime::View& view);
  Memory(const runtime::Buffer& buffer) : base(&buffer) {}

  Memory plus_bytes(size_t bytes) const;

  std::variant<const runtime::Buffer*, const runtime::View*, Scratch> base;
  size_t offset = 0;
};

/// A kernel's arguments, in order. Integers are passed as int, and the structs of parameters.cl as they are.
class Arguments {
 public:
  using Value = std::vector<std::byte>;

  template <typename... Items>
  Arguments(const Items&... items) {
    (add(items), ...);
  }

  template <typename Item>
  void add(const Item& item) {
    if constexpr (std::is_same_v<Item, Arguments>) {
      list_.append_range(item.list_);
    } else if constexpr (std::is_convertible_v<const Item&, Memory>) {
      list_.emplace_back(Memory(item));
    } else if constexpr (std::is_integral_v<Item>) {
      const int value = narrow(item);
      add_bytes(&value, sizeof value);
    } else {
      static_assert(std::is_trivially_copyable_v<Item> && alignof(Item) == 4);
      add_bytes(&item, sizeof item);
    }
  }

  const std::vector<std::variant<Value, Memory>>& list() const { return list_; }

 private:
  void add_bytes(const void* value, size_t size);

  std::vector<std::variant<Value, Memory>> list_;
};

/// Every launch has one dimension, so that the queue can cut a long one into slices.
struct Grid {
  /// One work-item for each of `items`, in groups of the usual size. Each costs about `operations` multiply-adds.
  static Grid of_items(int64_t items, double operations);

  int64_t groups;
  int64_t group_size;
  /// The cost of the whole launch, in multiply-adds.
  double operations;
};

/// Reading or writing one element takes as long as this many multiply-adds: a GPU's peak rate over its bandwidth.
constexpr double operations_per_access = 50;

struct Launch {
  Owned<cl_kernel> kernel;
  Grid grid;
  /// The arguments that are set on binding, with their positions.
  std::vector<std::pair<cl_uint, Memory>> memories;
};

/// What a kernel can REPORT.
struct Fault {
  /// Null if there is nothing.
  BufferPointer flag;
  std::string message;
};

class Task final : public runtime::Task {
 public:
  /// In a rehearsal it takes no launches.
  Task(const Context& context, bool is_rehearsal) : context_(context), is_rehearsal_(is_rehearsal) {}

  /// A part of the task's scratch.
  Memory reserve(size_t bytes);
  /// Numbers that depend on the shape, copied to the device for as long as the task lives.
  template <typename Number>
  Memory table(const std::vector<Number>& numbers) {
    return *tables_.emplace_back(context_.copy_of(std::as_bytes(std::span(numbers)), runtime::Purpose::scratch));
  }
  /// What a kernel passes to REPORT, to fail the inference with this message. A task has at most one.
  Memory fault(std::string message);
  /// Appends a launch, unless its grid is empty.
  void launch(const Program& program, const char* entry, const Grid& grid, const Arguments& arguments);
  void describe(std::string algorithm) { algorithm_ = std::move(algorithm); }

  std::span<const Launch> launches() const { return launches_; }
  const Fault& fault() const { return fault_; }
  size_t scratch_bytes() const override { return scratch_bytes_; }
  void bind(const runtime::Buffer* scratch, size_t scratch_offset) override;
  std::string algorithm() const override { return algorithm_; }

 private:
  const Context& context_;
  bool is_rehearsal_;
  std::string algorithm_;
  std::vector<Launch> launches_;
  std::vector<BufferPointer> tables_;
  Fault fault_;
  size_t scratch_bytes_ = 0;
};

}  // namespace tannin::gpu
