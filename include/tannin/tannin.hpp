#pragma once

// The whole public API. A program written for OpenVINO includes this and adds `namespace ov = tannin;`.

// Such programs count on getting these as well.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstring>
#include <iostream>
#include <map>
#include <numeric>
#include <set>
#include <sstream>

#include "tannin/core.hpp"
#include "tannin/exception.hpp"
#include "tannin/preprocess.hpp"

namespace tannin {

/// Throws an Exception whose message is the parts, printed one after another.
template <typename... Parts>
[[noreturn]] void throw_exception(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Exception(message.str());
}

/// The same unless `holds`.
template <typename Condition, typename... Parts>
void throw_unless(const char* call, const Condition& holds, const Parts&... parts) {
  if (!holds) throw_exception("Check (", call, ") failed. ", parts...);
}

}  // namespace tannin

// OpenVINO's samples use these, and so do the programs that grew out of them.
#define OPENVINO_THROW(...) ::tannin::throw_exception(__VA_ARGS__)
#define OPENVINO_ASSERT(...) ::tannin::throw_unless(#__VA_ARGS__, __VA_ARGS__)
