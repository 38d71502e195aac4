#pragma once

// Which properties each device takes, and what they do. A `kind` is a result of `device_kind`, or "" for all devices.

#include <string_view>

#include "runtime/plugin.hpp"
#include "tannin/properties.hpp"

namespace tannin::runtime {

/// The same settings under today's keys and in their own types. Throws on a key that the kind does not have or that is
/// read-only, and on a bad value. Those for one device only, from `device::properties`, stay under that device's kind.
AnyMap checked_settings(const AnyMap& properties, std::string_view kind);

/// Every setting of the kind, with its default.
AnyMap default_settings(std::string_view kind);
/// Overwrites those of `settings` that `checked` has, also in its section for the kind.
void apply_settings(AnyMap& settings, const AnyMap& checked, const std::string& kind);

/// Those of `checked` that belong to a model and not to the machine: all that an export holds, and all that is taken
/// from one.
AnyMap portable_settings(AnyMap checked);

/// What to ask of a device. A hint that cannot be followed is reported, and goes back to its default in `settings`.
Settings take_settings(AnyMap& settings);
/// Writes a line to standard error, once in a process, if LOG_LEVEL allows.
void warn(const AnyMap& settings, const std::string& message);

/// Looks up a key among read-only `facts` and `settings`, and answers SUPPORTED_PROPERTIES. `owner` is for errors.
Any find_property(const std::string& key, const AnyMap& facts, const AnyMap& settings, std::string_view owner);

template <typename T>
T value_in(const AnyMap& settings, const Property<T>& property) {
  return settings.at(property.name()).template as<T>();
}

}  // namespace tannin::runtime
