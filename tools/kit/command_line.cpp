#include "tools/kit/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "tannin/version.hpp"
#include "tools/kit/failure.hpp"

namespace tannin::tools {
namespace {

CLI::Validator up_to(double max) {
  const auto check = [max](const std::string& text) {
    const double number = Any(text).as<double>();
    return number >= 0 && number <= max ? "" : fmt::format("{:.80} is not between 0 and {}.", text, max);
  };
  return {[check](const std::string& text) -> std::string {
            try {
              return check(text);
            } catch (const Exception& error) {
              return error.what();
            }
          },
          ""};
}

}  // namespace

Command::Command(const std::string& name, const std::string& description)
    : app_(std::make_shared<CLI::App>(description, name)) {
  app_->set_version_flag("--version", fmt::format("Tannin {}", get_version().buildNumber));
  app_->option_defaults()->take_last();
  app_->get_formatter()->column_width(34);
}

Command Command::subcommand(const std::string& name, const std::string& description) const {
  app_->require_subcommand(0, 1);
  return Command(std::shared_ptr<CLI::App>(app_, app_->add_subcommand(name, description)));
}

void Command::required(const std::string& names, std::string& value, const std::string& help) const {
  app_->add_option(names, value, help)->required();
}

void Command::option(const std::string& names, std::string& value, const std::string& help) const {
  app_->add_option(names, value, help)->capture_default_str();
}

void Command::option(const std::string& names, std::vector<std::string>& values, const std::string& help) const {
  app_->add_option(names, values, help)->take_all();
}

void Command::option(const std::string& names, double& value, double max, const std::string& help) const {
  app_->add_option(names, value, help)->check(up_to(max));
}

void Command::option(const std::string& names, int& value, int max, const std::string& help) const {
  app_->add_option(names, value, help)->check(up_to(max));
}

void Command::choice(const std::string& names, std::string& value, const std::vector<std::string>& choices,
                     const std::string& help) const {
  app_->add_option(names, value, help)->transform(CLI::IsMember(choices, CLI::ignore_case))->type_name("");
}

void Command::flag(const std::string& names, bool& value, const std::string& help) const {
  app_->add_flag(names, value, help);
}

bool Command::parse(int argc, char** argv) const {
  // CLI11 takes the arguments last first. It would read -niter as -n iter, and -m=x as -m "=x".
  std::vector<std::string> arguments;
  for (int i = argc - 1; i > 0; --i) {
    const std::string argument = argv[i];
    const std::string name = argument.substr(0, argument.find('='));
    const size_t dashes = std::min(name.find_first_not_of('-'), name.size());
    if (dashes == 0 || dashes == name.size() || std::isalpha(static_cast<unsigned char>(name[dashes])) == 0) {
      arguments.push_back(argument);
    } else if (name.size() > dashes + 1) {
      std::string option = "--" + argument.substr(dashes);
      // A flag's value may be a word of its own, as in -pc True.
      const CLI::Option* known = app_->get_option_no_throw(option);
      if (known != nullptr && known->get_expected_max() == 0 && !arguments.empty() &&
          !arguments.back().starts_with('-')) {
        option += "=" + arguments.back();
        arguments.pop_back();
      }
      arguments.push_back(option);
    } else {
      if (name != argument) arguments.push_back(argument.substr(name.size() + 1));
      arguments.push_back(name.substr(dashes - 1));
    }
  }
  try {
    app_->parse(arguments);
  } catch (const CLI::Success& request) {
    app_->exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    refuse("{:.1000}\nRun with -h to see the options.", error.what());
  }
  return true;
}

bool Command::was_chosen() const { return app_->parsed(); }

AnyMap parse_properties(const std::vector<std::string>& arguments) {
  AnyMap properties;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.find('=');
    if (equals == std::string::npos) refuse("'{:.80}' is not a property such as NUM_STREAMS=2.", argument);
    properties[argument.substr(0, equals)] = argument.substr(equals + 1);
  }
  return properties;
}

}  // namespace tannin::tools
