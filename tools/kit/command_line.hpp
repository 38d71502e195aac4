#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tannin/any.hpp"

namespace CLI {
class App;
}

namespace tannin::tools {

/// The one place that includes CLI11, which is slow to compile.
/// `names` is a list such as "-m,--model". A long name may be typed with one dash or two, as OpenVINO's tools allow.
class Command {
 public:
  Command(const std::string& name, const std::string& description);

  Command subcommand(const std::string& name, const std::string& description) const;
  void required(const std::string& names, std::string& value, const std::string& help) const;
  void option(const std::string& names, std::string& value, const std::string& help) const;
  void option(const std::string& names, std::vector<std::string>& values, const std::string& help) const;
  /// Takes 0 to `max`.
  void option(const std::string& names, double& value, double max, const std::string& help) const;
  void option(const std::string& names, int& value, int max, const std::string& help) const;
  /// Takes one of `choices` in any case, and gives it as it is spelled there.
  void choice(const std::string& names, std::string& value, const std::vector<std::string>& choices,
              const std::string& help) const;
  /// Also takes a value, as in -pc=false.
  void flag(const std::string& names, bool& value, const std::string& help) const;

  /// False if it has printed the help or the version, so that nothing is left to do. Throws on bad arguments.
  bool parse(int argc, char** argv) const;
  bool was_chosen() const;

 private:
  explicit Command(std::shared_ptr<CLI::App> app) : app_(std::move(app)) {}

  std::shared_ptr<CLI::App> app_;
};

/// Reads KEY=VALUE arguments.
AnyMap parse_properties(const std::vector<std::string>& arguments);

}  // namespace tannin::tools
