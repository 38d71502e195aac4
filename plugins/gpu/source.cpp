#include "plugins/gpu/source.hpp"

#include <algorithm>

#include "system/error.hpp"

namespace tannin::gpu {
namespace {

struct KernelFile {
  std::string_view name;
  std::string_view text;
};

constexpr KernelFile kernel_files[] = {
#include "kernel_files.inc"
};

}  // namespace

std::string_view value_type(element::Type type) {
  switch (type) {
    case element::f32:
    case element::f16:
    case element::bf16: return "float";
    case element::i8: return "char";
    case element::i16: return "short";
    case element::i32: return "int";
    case element::i64: return "long";
    case element::boolean:
    case element::u8: return "uchar";
    case element::u16: return "ushort";
    case element::u32: return "uint";
    case element::u64: return "ulong";
    default: return {};
  }
}

bool is_float(element::Type type) { return value_type(type) == "float"; }

bool is_summable(element::Type type) { return is_float(type) || type == element::i32 || type == element::i64; }

bool is_multiple(const ir::Dim& size, int64_t unit) { return size.is_static() && size.value() % unit == 0; }

Quads quads_in(const ir::Dim& length) { return is_multiple(length, 4) ? Quads::whole : Quads::any; }

Quads quads_in_rows(const ir::Fact& fact) { return fact.rank() == 0 ? Quads::any : quads_in(fact.dims().back()); }

Source::Source(std::string name) : name_(std::move(name)) { include("parameters.cl").include("basics.cl"); }

Source& Source::define(std::string_view name, int64_t value) {
  return append(fmt::format("#define {} {}\n", name, value));
}

Source& Source::tensor(std::string_view name, element::Type type, Quads quads) {
  const bool is_whole = quads == Quads::whole;
  if (type == element::f16 || type == element::bf16) {
    return append(fmt::format("TENSOR({0}, {2:d}, ushort, float, widen_{1}, narrow_{1})\n", name, type, is_whole));
  }
  return append(fmt::format("TENSOR({0}, {2:d}, {1}, {1}, , )\n", name, value_type(type), is_whole));
}

Source& Source::include(std::string_view file) {
  const KernelFile* found = std::ranges::find(kernel_files, file, &KernelFile::name);
  require(found != std::end(kernel_files), "The GPU plugin was built without {}.", file);
  return append(fmt::format("#line 1 \"{}\"\n{}#line 1 \"generated\"\n", file, found->text));
}

Source& Source::option(std::string_view option) {
  options_.append(" ").append(option);
  return append(fmt::format("// Option: {}\n", option));
}

Source& Source::append(std::string_view text) {
  text_ += text;
  return *this;
}

}  // namespace tannin::gpu
