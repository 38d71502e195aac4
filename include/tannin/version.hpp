#pragma once

#include <ostream>

namespace tannin {

struct Version {
  const char* buildNumber;
  const char* description;
};

Version get_version();
/// The same, under the name that programs written for OpenVINO use.
inline Version get_openvino_version() { return get_version(); }

inline std::ostream& operator<<(std::ostream& out, const Version& version) {
  return out << version.description << ' ' << version.buildNumber;
}

}  // namespace tannin
