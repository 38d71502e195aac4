#pragma once

#include <functional>

#include "tools/kit/command_line.hpp"

namespace tannin::tools {

/// Each declares a subcommand's options, and returns what to do once they are parsed.
std::function<void()> declare_run(const Command& command);
std::function<void()> declare_compare(const Command& command);
std::function<void()> declare_convert(const Command& command);
std::function<void()> declare_inspect(const Command& command);

}  // namespace tannin::tools
