#include "tools/kit/failure.hpp"
#include "tools/tannin/commands.hpp"

namespace tannin::tools {
namespace {

void dispatch(int argc, char** argv) {
  const Command program("tannin", "Runs, inspects, converts and compares OpenVINO IR and ONNX models.");
  const Command run = program.subcommand("run", "Run a model on .npy files, and write its outputs as .npy files.");
  const Command convert = program.subcommand("convert", "Write a model as IR version 11.");
  const Command inspect = program.subcommand("inspect", "Show what a model holds, and the memory that it would take.");
  const Command compare = program.subcommand("compare", "Find the layer at which two runs of a model part.");
  const std::pair<Command, std::function<void()>> commands[]{{run, declare_run(run)},
                                                             {convert, declare_convert(convert)},
                                                             {inspect, declare_inspect(inspect)},
                                                             {compare, declare_compare(compare)}};
  if (!program.parse(argc, argv)) return;
  for (const auto& [command, action] : commands) {
    if (command.was_chosen()) return action();
  }
  refuse("Name a command, as in `tannin run`. Run with -h to see them.");
}

}  // namespace
}  // namespace tannin::tools

int main(int argc, char** argv) { return tannin::tools::guarded("tannin: ", tannin::tools::dispatch, argc, argv); }
