#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ir/fact.hpp"

namespace tannin::gpu {

/// The OpenCL C type that elements are computed as; empty for a type that no kernel handles.
std::string_view value_type(element::Type type);
/// Whether its elements are computed as float.
bool is_float(element::Type type);

/// Whether kernels add its elements up as the reference does: floats, i32 and i64.
bool is_summable(element::Type type);

/// What a kernel promises of the quads that it reads or writes. Whole ones need no test of their length or alignment.
enum class Quads : uint8_t { any, whole };

/// For a kernel that goes through rows, or equal parts of them, of this length.
Quads quads_in(const ir::Dim& length);
/// The same for the rows of a tensor of known rank.
Quads quads_in_rows(const ir::Fact& fact);
/// Whether that is so for every shape.
bool is_multiple(const ir::Dim& size, int64_t unit);

/// The text of a program, put together from the files in kernels/. Nothing in it may depend on a size that can change,
/// and the less it depends on, the more nodes share it.
class Source {
 public:
  /// It starts with parameters.cl and basics.cl. The name is for messages.
  explicit Source(std::string name);

  Source& define(std::string_view name, int64_t value);
  /// Declares the functions that read and write a tensor; see TENSOR in basics.cl.
  Source& tensor(std::string_view name, element::Type type, Quads quads = Quads::any);
  Source& include(std::string_view file);
  Source& append(std::string_view text);
  /// For the driver's compiler. The text notes it too.
  Source& option(std::string_view option);

  const std::string& name() const { return name_; }
  const std::string& text() const { return text_; }
  /// Each after a space.
  const std::string& options() const { return options_; }

 private:
  std::string name_;
  std::string text_;
  std::string options_;
};

}  // namespace tannin::gpu
