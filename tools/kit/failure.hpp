#pragma once

#include <fmt/core.h>

#include "tannin/exception.hpp"

namespace tannin::tools {

/// Ends the program with a message, by way of `guarded`.
template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw Exception(fmt::vformat(pattern, fmt::make_format_args(arguments...)));
}

/// Runs `action`, and puts `place` before the message of any Exception that it throws.
template <typename Action>
decltype(auto) at(std::string_view place, const Action& action) {
  try {
    return action();
  } catch (const Exception& error) {
    refuse("{:.400}: {}", place, error.what());
  }
}

/// Ends a program that has done its work, and found that a check fails, with the status 2.
struct Shortfall : std::exception {};

/// Runs a program's body and gives its exit status. An error goes to standard error, after `prefix`.
int guarded(const char* prefix, void (*body)(int argc, char** argv), int argc, char** argv) noexcept;

}  // namespace tannin::tools
