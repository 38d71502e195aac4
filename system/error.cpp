#include "system/error.hpp"

namespace tannin {

void throw_formatted(fmt::string_view pattern, fmt::format_args arguments) {
  throw Exception(fmt::vformat(pattern, arguments));
}

}  // namespace tannin
