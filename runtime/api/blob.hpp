#pragma once

// What `export_model` writes. A blob may lie in the middle of a stream.
//
//   "Tannin model, format 3\n"
//   a checksum of the settings, the .xml and the length of the .bin    since format 3
//   the settings, the .xml and the .bin, each after its length
//   a checksum of the .bin                                             since format 3
//   the device's binaries, after their length                          since format 2
//
// Lengths and checksums take 8 bytes, little-endian.

#include <iosfwd>

#include "ir/graph.hpp"
#include "runtime/plugin.hpp"
#include "tannin/any.hpp"

namespace tannin::runtime {

struct Blob {
  /// As it was read.
  ir::Graph graph;
  /// Their text may hold no comma or brace.
  AnyMap settings;
  /// They only save time, so damaged ones are dropped. May be null.
  std::shared_ptr<const Binaries> binaries;
};

/// Neither holds more than one constant beside the graph's own.
void write_blob(std::ostream& stream, const Blob& blob, const Binaries& binaries);
Blob read_blob(std::istream& stream);

}  // namespace tannin::runtime
