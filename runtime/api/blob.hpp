#pragma once

// What `export_model` writes: a line that names the format, then the settings, the .xml and the .bin, each after its
// length in 8 bytes. A blob may lie in the middle of a stream.

#include <iosfwd>

#include "ir/graph.hpp"
#include "tannin/any.hpp"

namespace tannin::runtime {

struct Blob {
  /// As it was read.
  ir::Graph graph;
  /// Their text may hold no comma or brace.
  AnyMap settings;
};

void write_blob(std::ostream& stream, const Blob& blob);
Blob read_blob(std::istream& stream);

}  // namespace tannin::runtime
