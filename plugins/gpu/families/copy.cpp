// Movement ops, as the regions that they copy.

#include <algorithm>
#include <bit>

#include "plugins/gpu/family.hpp"
#include "system/error.hpp"

namespace tannin::gpu {
namespace {

// Along a shorter axis most of a tile would idle, and the cache does as well.
constexpr int64_t shortest_tiled_axis = transpose_tile / 4;

struct Axis {
  int64_t size;
  int64_t source_stride;
  int64_t destination_stride;
};

class CopyKernel final : public Kernel {
 public:
  CopyKernel(const ir::Node& node, Workshop& workshop) : Kernel(workshop), bytes_(node.outputs[0].fact.type.size()) {
    constexpr std::string_view by_width[] = {"uchar", "ushort", "uint", "ulong"};
    Source source("copy");
    source.append(fmt::format("#define ELEMENT {0}\n#define FETCH4 fetch4_{0}\n#define PUT4 put4_{0}\n",
                              by_width[std::countr_zero(bytes_)]));
    program_ = workshop.order(source.include("copy.cl"));
  }

 private:
  void plan(const runtime::Operands& operands, Task& task) const override {
    bool any_tiled = false;
    for (const ir::Region& region : operands.regions) {
      std::vector<Axis> axes;
      for (size_t i = region.sizes.size(); i-- > 0;) {
        axes.push_back({region.sizes[i], region.source.strides[i], region.destination.strides[i]});
      }
      const auto contiguous = std::ranges::find(axes, 1, &Axis::source_stride);
      const bool is_tiled = contiguous != axes.end() && contiguous != axes.begin() && axes[0].destination_stride == 1 &&
                            std::min(axes[0].size, contiguous->size) >= shortest_tiled_axis;
      if (is_tiled) std::rotate(axes.begin() + 1, contiguous, contiguous + 1);
      any_tiled |= is_tiled;
      launch(task, axes, is_tiled,
             Memory(*operands.inputs[region.source.tensor]).plus_bytes(region.source.offset * bytes_),
             Memory(*operands.outputs[region.destination.tensor]).plus_bytes(region.destination.offset * bytes_));
    }
    task.describe(any_tiled ? "tiled transpose" : "copy");
  }

  void launch(Task& task, std::span<const Axis> axes, bool is_tiled, const Memory& from, const Memory& to) const {
    if (axes.size() > copy_axes) {
      const Axis& outer = axes.back();
      for (int64_t i = 0; i < outer.size; ++i) {
        launch(task, axes.first(axes.size() - 1), is_tiled, from.plus_bytes(i * outer.source_stride * bytes_),
               to.plus_bytes(i * outer.destination_stride * bytes_));
      }
      return;
    }
    Copy copy{.rank = narrow(std::ssize(axes)), .length = narrow(axes[0].size)};
    int64_t count = 1;
    for (size_t i = 0; i < axes.size(); ++i) {
      const int64_t unit = is_tiled && i < 2 ? transpose_tile : i == 0 ? 4 : 1;
      copy.sizes[i] = divisor(ir::ceil_div(axes[i].size, unit));
      copy.source_strides[i] = narrow(axes[i].source_stride);
      copy.destination_strides[i] = narrow(axes[i].destination_stride);
      count *= copy.sizes[i].value;
    }
    // Either way a work-item reads and writes four elements.
    const Grid grid = Grid::of_items(is_tiled ? count * usual_group : count, 8 * operations_per_access);
    if (is_tiled) return task.launch(*program_, "copy_tiles", grid, {from, to, copy, axes[1].size});
    task.launch(*program_, "copy_quads", grid, {from, to, copy});
  }

  size_t bytes_;
  std::shared_ptr<const Program> program_;
};

bool supports(const ir::Node& node) { return node.op->regions != nullptr && node.outputs[0].fact.type.bitwidth() >= 8; }

}  // namespace

const Family copy_family{supports, make_kernel<CopyKernel>, Layout::plain, false};

}  // namespace tannin::gpu
