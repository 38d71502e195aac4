#include "tannin/compression.hpp"

#include "frontend/compression.hpp"
#include "frontend/writer.hpp"
#include "runtime/api/model.hpp"
#include "system/error.hpp"

namespace tannin {

std::vector<std::string> save_model(const std::shared_ptr<const Model>& model, const std::filesystem::path& xml,
                                    const WeightCompression& compression) {
  constexpr size_t largest_group = 1 << 20;
  require(compression.bits == 8 || compression.bits == 4, "Weights are compressed to 8 or 4 bits, not {}.",
          compression.bits);
  require(compression.group_size <= largest_group, "A group has at most {} weights, not {}.", largest_group,
          compression.group_size);
  ir::Graph graph = runtime::state_of(model).snapshot();
  frontend::compress_weights(graph, compression.bits == 8 ? element::i8 : element::u4,
                             static_cast<int64_t>(compression.group_size));
  return frontend::write_model(std::move(graph), xml, {}, true);
}

}  // namespace tannin
