#include "plugins/gpu/matrix_unit.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::gpu {
namespace {

using Kind = MatrixUnit::Kind;

constexpr std::array<std::string_view, 5> names{"NONE", "MMA", "DPAS_8", "DPAS_16", "SUB_GROUPS"};
// NVIDIA's limit for a kernel's own arrays.
constexpr int64_t most_local_bytes = 48 << 10;

std::vector<MatrixUnit> own_units(const Hardware& hardware, const MatrixUnit& blank) {
  std::vector<MatrixUnit> units;
  const auto add = [&](Kind kind, int speedup) -> MatrixUnit& {
    MatrixUnit& unit = units.emplace_back(blank);
    unit.kind = kind;
    unit.speedup = speedup;
    return unit;
  };
  if (hardware.compute_capability >= (blank.type == element::bf16 ? 80 : 75)) {
    // The cards for data centres are the first of each generation.
    const int speedup = hardware.compute_capability % 10 == 0 && hardware.compute_capability < 120 ? 12 : 4;
    // Some drivers keep a few bytes of the local memory that they report.
    for (const int64_t kept : {0, 1024}) {
      MatrixUnit& unit = add(Kind::mma, speedup);
      unit.copies_asynchronously = hardware.compute_capability >= 80;
      unit.local_bytes -= kept;
    }
  }
  if (hardware.kind == Hardware::Kind::stand_in || !hardware.has("cl_intel_subgroups")) return units;
  if (hardware.has("cl_intel_subgroup_matrix_multiply_accumulate")) {
    add(hardware.least_sub_group == 8 ? Kind::dpas_8 : Kind::dpas_16, 8);
  }
  if (hardware.least_sub_group == 8) add(Kind::sub_groups, 1);
  return units;
}

}  // namespace

std::string_view MatrixUnit::name() const { return names[std::to_underlying(kind)]; }

std::string MatrixUnit::label() const { return (is_emulated ? "emulated " : "") + lower_case(name()); }

void MatrixUnit::add_to(Source& source) const {
  source.define("EMULATED", is_emulated).define("IS_BF16", type == element::bf16);
  source.define("COPIES_ASYNCHRONOUSLY", copies_asynchronously);
  const bool has_dpas = kind == Kind::dpas_8 || kind == Kind::dpas_16;
  if (has_dpas && !is_emulated) source.option("-cl-intel-256-GRF-per-thread");
  source.define("HAS_DPAS", has_dpas);
  source.define("LANES", lanes()).define("FRAGMENT_ROWS", fragment_rows());
  source.include("slabs.cl").include(kind == Kind::mma ? "mma.cl" : "dpas.cl").include("fragments.cl");
}

std::vector<MatrixUnit> matrix_units(const Hardware& hardware, element::Type type, std::string_view wanted) {
  const size_t position = std::ranges::find(names, wanted) - names.begin();
  require(wanted == "AUTO" || position < names.size(), "GPU_MATRIX_UNIT is '{:.80}'. Use AUTO, {}.", wanted,
          join(names, ", "));
  if (wanted == "NONE" || (type != element::f16 && type != element::bf16)) return {};
  MatrixUnit blank{.type = type, .local_bytes = std::min<int64_t>(hardware.local_bytes, most_local_bytes)};
  std::vector<MatrixUnit> units = own_units(hardware, blank);
  if (wanted == "AUTO") return units;
  std::erase_if(units, [&](const MatrixUnit& unit) { return unit.name() != wanted; });
  if (!units.empty()) return units;
  blank.kind = static_cast<Kind>(position);
  blank.is_emulated = true;
  blank.copies_asynchronously = blank.kind == Kind::mma;
  blank.speedup = blank.kind == Kind::sub_groups ? 1 : 8;
  return {blank};
}

}  // namespace tannin::gpu
