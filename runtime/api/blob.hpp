#pragma once

// What `export_model` writes: a line that names the format, then the settings, the .xml, the .bin and (since format 2)
// the device's binaries, each after its length in 8 bytes. A blob may lie in the middle of a stream.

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
