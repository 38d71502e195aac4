#include "frontend/openvino/weights.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "frontend/assembly.hpp"
#include "frontend/format.hpp"
#include "frontend/numbers.hpp"
#include "frontend/openvino/storage.hpp"
#include "system/checksum.hpp"
#include "system/error.hpp"
#include "system/parallel.hpp"
#include "system/processor.hpp"
#include "system/text.hpp"

namespace tannin::frontend::openvino {
namespace {

/// Why a .bin may hold `held` bytes where `needed` are declared, and what to do.
std::string likely_cause(uint64_t held, uint64_t needed) {
  // Integer constants keep their size in either precision, so the ratio of a crossed pair is a little under 2.
  const auto is_about_twice = [](uint64_t large, uint64_t small) {
    return static_cast<double>(large) > 1.7 * static_cast<double>(small) && large <= 2 * small + 1;
  };
  constexpr std::string_view together = "Use the .xml and .bin that were saved together.";
  if (held < needed) {
    if (is_about_twice(needed, held)) {
      return fmt::format(
          "That is about half: it looks like the FP16 weights of this FP32 model, or a download that was cut "
          "short. {}",
          together);
    }
    return fmt::format("It looks like a download that was cut short, or the weights of another model or precision. {}",
                       together);
  }
  return fmt::format(
      "{}. {} If it is longer because several models share it, read the model with the property "
      "ALLOW_SHARED_WEIGHTS=YES.",
      is_about_twice(held, needed) ? "That is about twice as many: it looks like the FP32 weights of this FP16 model"
                                   : "It looks like the weights of another model or precision",
      together);
}

/// The earliest files of version 10 give a constant's type and shape only on its port.
std::pair<element::Type, ir::Ints> type_and_sizes(const Layer& layer) {
  require(layer.outputs.size() == 1, "A constant has one output port, not {}.", layer.outputs.size());
  const pugi::xml_node port = layer.outputs[0];
  const char* type = layer.data().attribute("element_type").as_string(port.attribute("precision").as_string("dynamic"));
  ir::Ints sizes;
  if (const pugi::xml_attribute shape = layer.data().attribute("shape")) {
    sizes = parse_ints(shape.value());
  } else {
    for (const pugi::xml_node dim : port.children("dim")) sizes.push_back(parse_integer(dim.child_value()));
  }
  return {element::Type(std::string(trimmed(type))), std::move(sizes)};
}

}  // namespace

Weights::Range Weights::range_of(const Layer& layer) {
  require(!layer.data().empty(), "It has no <data> that gives its offset and size.");
  const int64_t offset = integer_attribute(layer.data(), "offset");
  const int64_t size = integer_attribute(layer.data(), "size");
  require(offset >= 0 && size >= 0, "Its offset is {} and its size {}, but neither may be negative.", offset, size);
  return {static_cast<uint64_t>(offset), static_cast<uint64_t>(offset) + static_cast<uint64_t>(size)};
}

Weights::Weights(const Network& network, const WeightsSource& source, const ReadOptions& options) {
  uint64_t needed = 0;
  std::vector<Range> small_ranges;
  std::map<Range, const Layer*> summed;
  network.for_each_layer([&](const Layer& layer, bool /*is_needed*/) {
    if (!layer.is("Constant")) return;
    const Range range = with_context([&] { return layer.to_string(); }, [&] { return range_of(layer); });
    if (range.end == range.begin) return;
    needed = std::max(needed, range.end);
    if (!layer.data().attribute(checksum_attribute).empty()) summed[range] = &layer;
    if (std::holds_alternative<Bytes>(source)) copies_[range];
    if (range.end - range.begin <= small_constant_bytes) small_ranges.push_back(range);
  });
  if (needed == 0) return;

  if (const auto* path = std::get_if<std::filesystem::path>(&source)) {
    if (std::error_code error; !std::filesystem::exists(*path, error) && !error) {
      fail(
          "It needs {} bytes of weights, but {} does not exist. Keep the .bin beside the .xml under the same name, or "
          "give its path.",
          with_commas(needed), path->string());
    }
    file_ = std::make_shared<const system::File>(*path);
    check_size(file_->size(), needed, options);
    check_sums(summed);
    read_runs(std::move(small_ranges));
    return;
  }
  const auto& bytes = std::get<Bytes>(source);
  if (!bytes.read)
    fail("It needs {} bytes of weights, but none were given. Pass the .bin as a tensor.", with_commas(needed));
  check_size(bytes.size, needed, options);
  for (auto& [range, copy] : copies_) {
    copy = Tensor(element::u8, {range.end - range.begin});
    bytes.read(range.begin, {static_cast<std::byte*>(copy.data()), copy.get_byte_size()});
  }
  check_sums(summed);
}

uint64_t Weights::checksum_of(Range range) const {
  if (!file_) return system::checksum_of({static_cast<const char*>(copies_.at(range).data()), range.end - range.begin});
  constexpr uint64_t piece_bytes = 128 << 10;
  std::vector<char> room(std::min(piece_bytes, range.end - range.begin));
  system::Checksum checksum;
  for (uint64_t offset = range.begin; offset < range.end; offset += room.size()) {
    const std::span piece = std::span(room).first(std::min<uint64_t>(room.size(), range.end - offset));
    file_->read(offset, std::as_writable_bytes(piece));
    checksum.add({piece.data(), piece.size()});
  }
  return checksum.value();
}

void Weights::check_sums(const std::map<Range, const Layer*>& summed) const {
  constexpr uint64_t bytes_for_a_thread = 8 << 20;
  if (summed.empty()) return;
  const std::vector list(summed.begin(), summed.end());
  uint64_t end = 0;
  for (const auto& [range, layer] : list) {
    // Otherwise a small file could ask for its bytes over and over.
    require(std::exchange(end, range.end) <= range.begin, "Constants that have checksums may not overlap in the .bin.");
  }
  const size_t threads = std::min<uint64_t>(1 + end / bytes_for_a_thread, system::describe_processor().threads);
  system::in_parallel(list.size(), threads, [&](size_t index) {
    const auto& [range, layer] = list[index];
    require(checksum_text(checksum_of(range)) == layer->data().attribute(checksum_attribute).value(),
            "{}: The .bin has the right size, but not the weights that this .xml was saved with: it is damaged, or "
            "another model's. Use the two files that were saved together, or if the .bin was changed on purpose, "
            "delete the {} attributes from the .xml.",
            layer->to_string(), checksum_attribute);
  });
}

void Weights::check_size(uint64_t held, uint64_t needed, const ReadOptions& options) const {
  if (held == needed || (held > needed && options.allow_shared_weights)) return;
  const std::optional<std::string> cause = file_ ? describe_placeholder(*file_) : std::nullopt;
  fail("It needs {} bytes of weights, but {} holds {}. {}", with_commas(needed),
       file_ ? file_->path().string() : "the weights tensor", with_commas(held),
       cause ? *cause : likely_cause(held, needed));
}

void Weights::read_runs(std::vector<Range> ranges) {
  std::ranges::sort(ranges, {}, &Range::begin);
  for (size_t i = 0; i < ranges.size();) {
    Range run = ranges[i];
    for (; i < ranges.size() && ranges[i].begin <= run.end + small_constant_bytes; ++i) {
      run.end = std::max(run.end, ranges[i].end);
    }
    file_->read(run.begin, runs_[run.begin] = std::vector<std::byte>(run.end - run.begin));
  }
}

ir::Constant Weights::constant(const Layer& layer) const {
  const auto [type, sizes] = type_and_sizes(layer);
  const size_t bytes = checked_bytes(type, sizes);
  if (bytes == 0) return copy_constant(type, sizes, nullptr);
  const Range range = range_of(layer);
  if (bytes != range.end - range.begin) {
    fail("Its size is given as {} bytes, but {}{} takes {}.", with_commas(range.end - range.begin), type,
         ir::to_string(sizes), with_commas(bytes));
  }
  if (!file_) return ir::Constant(Tensor(type, ir::to_shape(sizes), copies_.at(range).share_data()));
  if (bytes > small_constant_bytes) return {type, sizes, file_, range.begin};
  const auto& [run_begin, run] = *std::prev(runs_.upper_bound(range.begin));
  return copy_constant(type, sizes, &run[range.begin - run_begin]);
}

}  // namespace tannin::frontend::openvino
