#pragma once

#include <map>
#include <memory>
#include <vector>

#include "frontend/openvino/network.hpp"
#include "frontend/openvino/reader.hpp"

namespace tannin::frontend::openvino {

/// The .bin of an IR.
class Weights {
 public:
  /// Throws, naming the likely cause, unless the .bin ends where the network's last constant does.
  Weights(const Network& network, const WeightsSource& source, const ReadOptions& options);

  /// The contents of a Const layer of that network.
  ir::Constant constant(const Layer& layer) const;

 private:
  struct Range {
    uint64_t begin;
    uint64_t end;
    auto operator<=>(const Range&) const = default;
  };

  static Range range_of(const Layer& layer);
  void check_size(uint64_t held, uint64_t needed, const ReadOptions& options) const;
  void check_sums(const std::map<Range, const Layer*>& summed) const;
  uint64_t checksum_of(Range range) const;
  void read_runs(std::vector<Range> ranges);

  std::shared_ptr<const system::File> file_;
  /// Without a file: the bytes of each constant.
  std::map<Range, Tensor> copies_;
  /// The stretches of the file that hold small constants, by offset.
  std::map<uint64_t, std::vector<std::byte>> runs_;
};

}  // namespace tannin::frontend::openvino
