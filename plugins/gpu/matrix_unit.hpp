#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "plugins/gpu/driver/hardware.hpp"
#include "plugins/gpu/source.hpp"

namespace tannin::gpu {

/// What multiplies matrices of one 16-bit type; see slabs.cl. The default is none: the portable tile does.
struct MatrixUnit {
  enum class Kind : uint8_t { none, mma, dpas_8, dpas_16, sub_groups };

  Kind kind = Kind::none;
  element::Type type = element::f32;
  /// Its fragments and all the code round them, on a device that lacks its instructions.
  bool is_emulated = false;
  bool copies_asynchronously = false;
  /// The local memory that a work-group may have.
  int64_t local_bytes = 0;
  /// Its sustained rate over that of f32 arithmetic.
  int speedup = 1;

  explicit operator bool() const { return kind != Kind::none; }
  /// As GPU_MATRIX_UNIT has it.
  std::string_view name() const;
  /// For profiles.
  std::string label() const;
  int lanes() const { return kind == Kind::mma ? 32 : kind == Kind::dpas_16 ? 16 : 8; }
  int fragment_rows() const { return std::min(lanes(), 16); }
  /// Adds the tile interface to a source that has the tensor `x`.
  void add_to(Source& source) const;
};

/// The units to try for factors of `type`, best first. `wanted` is a value of GPU_MATRIX_UNIT; any other is an error.
/// A unit that is asked for by name, and that the device lacks, is emulated.
std::vector<MatrixUnit> matrix_units(const Hardware& hardware, element::Type type, std::string_view wanted = "AUTO");

}  // namespace tannin::gpu
