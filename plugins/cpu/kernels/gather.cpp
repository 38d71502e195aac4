#include "ir/ops/gather.hpp"

#include <cstring>

#include "plugins/cpu/family.hpp"

namespace tannin::cpu {
namespace {

// With a size that is known here, memcpy is one move.
template <typename Index, int64_t Bytes>
void gather(const ir::Gather& g, const std::byte* data, const Index* indices, std::byte* output, int64_t row_bytes,
            Range items) {
  const int64_t bytes = Bytes != 0 ? Bytes : row_bytes;
  for (int64_t item = items.first; item < items.last;) {
    const int64_t table = item / g.indices;
    const Index* index = indices + table / g.outer * g.indices + item % g.indices;
    for (const int64_t end = std::min(items.last, (table + 1) * g.indices); item < end; ++item, ++index) {
      const int64_t row = *index < 0 ? *index + g.rows : *index;
      if (row >= 0 && row < g.rows) {
        std::memcpy(output + item * bytes, data + (table * g.rows + row) * bytes, bytes);
      } else {
        std::memset(output + item * bytes, 0, bytes);
      }
    }
  }
}

template <typename Index>
void add_gather(Job& job, const Operands& operands) {
  const ir::Gather g = gather_of(operands.call);
  const View& data = *operands.inputs[0];
  const View& indices = *operands.inputs[1];
  const View& output = *operands.outputs[0];
  const int64_t bytes = g.inner * static_cast<int64_t>(data.type.size());
  const auto loop = bytes == 4 ? gather<Index, 4> : gather<Index, 0>;
  job.add_loop(g.batch * g.outer * g.indices, 4 + bytes / 8.0, 0, [=, &data, &indices, &output](Range items, float*) {
    loop(g, data_of<std::byte>(data), data_of<Index>(indices), data_of<std::byte>(output), bytes, items);
  });
}

std::unique_ptr<Job> prepare_gather(const Machine& machine, const Operands& operands) {
  auto job = std::make_unique<Job>(machine, "gather");
  (operands.inputs[1]->type == element::i32 ? add_gather<int32_t> : add_gather<int64_t>)(*job, operands);
  return job;
}

bool supports(const ir::Call& call) { return call.node().is("Gather") && takes_indices(call); }

}  // namespace

const Family gather_family{supports, [](const ir::Call&, WeightStore&) {
                             return Recipe{.prepare = prepare_gather, .takes_row_strides = false};
                           }};

}  // namespace tannin::cpu
