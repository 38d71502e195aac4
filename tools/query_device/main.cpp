#include <nlohmann/json.hpp>

#include "tannin/core.hpp"
#include "tannin/printable.hpp"
#include "tools/kit/command_line.hpp"
#include "tools/kit/failure.hpp"

namespace tannin::tools {
namespace {

using Json = nlohmann::ordered_json;

/// For each kind of device that the machine lacks: why, and what to do about it.
std::map<std::string, std::string> find_absences(const Core& core) {
  std::map<std::string, std::string> absences;
  for (const char* kind : {"CPU", "GPU"}) {
    try {
      core.get_property(kind, device::full_name);
    } catch (const Exception& error) {
      absences[kind] = error.what();
    }
  }
  return absences;
}

Json to_json(const Any& value) {
  if (value.is<bool>()) return value.as<bool>();
  if (value.is<int64_t>()) return value.as<int64_t>();
  if (value.is<double>()) return value.as<double>();
  if (value.is<std::vector<std::string>>()) return value.as<std::vector<std::string>>();
  if (value.is<std::map<std::string, uint64_t>>()) return value.as<std::map<std::string, uint64_t>>();
  return value.as<std::string>();
}

void print_json(const Core& core) {
  Json devices = Json::object();
  for (const std::string& device : core.get_available_devices()) {
    for (const std::string& key : core.get_property(device, supported_properties)) {
      devices[device][key] = to_json(core.get_property(device, key));
    }
  }
  const Json report{{"version", get_version().buildNumber}, {"devices", devices}, {"unusable", find_absences(core)}};
  fmt::print("{}\n", report.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_text(const Core& core, bool explains) {
  fmt::print("[ INFO ] Tannin {}\n[ INFO ] Available devices:\n", get_version().buildNumber);
  for (const std::string& device : core.get_available_devices()) {
    fmt::print("[ INFO ] {}\n[ INFO ] \tSUPPORTED_PROPERTIES:\n", device);
    for (const PropertyName& key : core.get_property(device, supported_properties)) {
      if (key == supported_properties) continue;
      const auto value = core.get_property(device, key).as<std::string>();
      fmt::print("[ INFO ] \t\t{}: {} : {}\n", key.is_mutable() ? "Mutable" : "Immutable", key.c_str(),
                 value.empty() ? "\"\"" : printable(value));
      if (explains && !property_help(key).empty()) fmt::print("[ INFO ] \t\t\t{}\n", property_help(key));
    }
    fmt::print("[ INFO ]\n");
  }
  for (const auto& absence : find_absences(core)) fmt::print("[ WARNING ] {}\n", absence.second);
}

void query(int argc, char** argv) {
  bool as_json = false;
  bool explains = false;
  const Command command("query_device", "Prints every property of every device, and why any device cannot be used.");
  command.flag("--json", as_json, "Print JSON.");
  command.flag("--explain", explains, "Say what each property means.");
  if (command.parse(argc, argv)) as_json ? print_json(Core()) : print_text(Core(), explains);
}

}  // namespace
}  // namespace tannin::tools

int main(int argc, char** argv) { return tannin::tools::guarded("[ ERROR ] ", tannin::tools::query, argc, argv); }
