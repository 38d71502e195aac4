#pragma once

#include <fmt/core.h>

#include <string>

#include "tannin/exception.hpp"

namespace tannin {

[[noreturn]] void throw_formatted(fmt::string_view pattern, fmt::format_args arguments);

/// Throws an Exception with a formatted message.
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw_formatted(pattern, fmt::make_format_args(arguments...));
}

/// The arguments are evaluated either way, so use `if (...) fail(...)` where they are costly to make.
template <typename... Args>
void require(bool holds, fmt::format_string<Args...> pattern, Args&&... arguments) {
  if (!holds) throw_formatted(pattern, fmt::make_format_args(arguments...));
}

/// Runs `action`, and puts `place()` before the message of any Exception that it throws.
template <typename Place, typename Action>
decltype(auto) with_context(const Place& place, const Action& action) {
  try {
    return action();
  } catch (const Cancelled&) {
    throw;
  } catch (const Exception& error) {
    fail("{}: {}", place(), error.what());
  }
}

/// A type that has a `to_string` member prints as that in messages.
template <typename T>
concept Printable = requires(const T& value) { std::string(value.to_string()); };

}  // namespace tannin

template <tannin::Printable T>
struct fmt::formatter<T> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(const T& value, format_context& context) const {
    // Not format_to: Clang and GCC mangle it differently, so Clang cannot call it in a distribution's fmt 9.
    auto out = context.out();
    for (const char c : std::string(value.to_string())) *out++ = c;
    return out;
  }
};
