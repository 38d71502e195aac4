#include "plugins/gpu/packing.hpp"

#include <algorithm>
#include <cstring>

#include "plugins/gpu/parameters.hpp"

namespace tannin::gpu {
namespace {

constexpr int64_t band_elements = 1 << 20;
// Outputs are transposed together, so that each cache line of the result is written in one go.
constexpr int64_t outputs_together = 32;

/// Weights that are one stretch of those stored and one box of those packed: whole groups, or a part of one.
struct Band {
  int64_t first_group;
  int64_t first_input;
  int64_t first_output;
  /// Where it starts in the stored weights.
  int64_t first;
  /// Of the band alone.
  Packing packing;

  int64_t count() const { return packing.groups * packing.inputs * packing.outputs * std::ssize(packing.taps); }

  Box box(const Packing& whole, int bits) const {
    const auto bytes = [&](int64_t elements) { return static_cast<size_t>(elements) * bits / 8; };
    const size_t taps = whole.taps.size();
    return {.origin = {bytes(first_output), size_t(first_input), first_group * taps},
            .sizes = {bytes(packing.stride()), size_t(packing.inputs), packing.groups * taps},
            .row_pitch = bytes(whole.stride()),
            .slice_pitch = bytes(whole.inputs * whole.stride())};
  }
};

/// In the order that they are stored.
std::vector<Band> bands_of(const Packing& p) {
  if (p.size() == 0) return {};
  const int64_t majors = p.outputs_first ? p.outputs : p.inputs;
  const int64_t major_size = (p.outputs_first ? p.inputs : p.outputs) * std::ssize(p.taps);
  const int64_t group_step = std::max<int64_t>(band_elements / (p.size() / p.groups), 1);
  const int64_t major_step =
      ir::round_up(ir::ceil_div(band_elements, major_size), p.outputs_first ? outputs_together : 1);
  std::vector<Band> bands;
  for (int64_t group = 0; group < p.groups; group += group_step) {
    for (int64_t major = 0; major < majors; major += major_step) {
      Band band{group, 0, 0, (group * majors + major) * major_size, p};
      band.packing.groups = std::min(group_step, p.groups - group);
      (p.outputs_first ? band.first_output : band.first_input) = major;
      (p.outputs_first ? band.packing.outputs : band.packing.inputs) = std::min(major_step, majors - major);
      bands.push_back(std::move(band));
    }
  }
  return bands;
}

enum class Way : uint8_t { to_packed, to_stored };

template <size_t Bytes>
void rearrange(const Packing& p, std::byte* stored, std::byte* packed, Way way) {
  const int64_t taps = std::ssize(p.taps);
  const int64_t input_step = p.outputs_first ? taps : p.outputs * taps;
  const int64_t output_step = p.outputs_first ? p.inputs * taps : taps;
  const int64_t together = p.outputs_first ? outputs_together : p.outputs;
  const int64_t stride = p.stride();
  for (int64_t group = 0; group < p.groups; ++group, stored += p.inputs * p.outputs * taps * Bytes) {
    for (int64_t first = 0; first < p.outputs; first += together) {
      const int64_t last = std::min(first + together, p.outputs);
      for (int64_t input = 0; input < p.inputs; ++input) {
        for (int64_t tap = 0; tap < taps; ++tap) {
          std::byte* const column = stored + (input * input_step + p.taps[tap]) * Bytes;
          std::byte* const row = packed + ((group * taps + tap) * p.inputs + input) * stride * Bytes;
          for (int64_t output = first; output < last; ++output) {
            std::byte* const here = column + output * output_step * Bytes;
            std::byte* const there = row + output * Bytes;
            way == Way::to_packed ? std::memcpy(there, here, Bytes) : std::memcpy(here, there, Bytes);
          }
        }
      }
    }
  }
}

auto rearranger(size_t bytes) { return bytes == 1 ? rearrange<1> : bytes == 2 ? rearrange<2> : rearrange<4>; }

}  // namespace

int64_t Packing::stride() const { return ir::round_up(outputs, packed_run); }

void Packing::write(const Context& context, const runtime::Buffer& buffer, int bits, const Source& source) const {
  const size_t element_bytes = std::max(bits / 8, 1);
  std::vector<std::byte> stored;
  std::vector<std::byte> packed;
  for (const Band& band : bands_of(*this)) {
    stored.resize(band.count() * element_bytes);
    source(band.first, stored);
    packed.assign(band.packing.size() * element_bytes, {});
    rearranger(element_bytes)(band.packing, stored.data(), packed.data(), Way::to_packed);
    for (size_t i = 0; bits == 4 && i < packed.size() / 2; ++i) packed[i] = packed[2 * i] | packed[2 * i + 1] << 4;
    context.write(buffer, band.box(*this, bits), packed.data());
  }
}

void Packing::read(const Context& context, const runtime::Buffer& buffer, size_t element_bytes, size_t first,
                   std::span<std::byte> destination) const {
  for (const Band& band : bands_of(*this)) {
    const size_t start = band.first * element_bytes;
    const size_t from = std::max(first, start);
    const size_t to = std::min(first + destination.size(), start + band.count() * element_bytes);
    if (from >= to) continue;
    std::vector<std::byte> stored(band.count() * element_bytes);
    std::vector<std::byte> packed(band.packing.size() * element_bytes);
    context.read(buffer, band.box(*this, static_cast<int>(8 * element_bytes)), packed.data());
    rearranger(element_bytes)(band.packing, stored.data(), packed.data(), Way::to_stored);
    std::copy_n(&stored[from - start], to - from, &destination[from - first]);
  }
}

}  // namespace tannin::gpu
