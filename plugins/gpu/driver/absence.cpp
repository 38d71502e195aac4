// Follows the chain from the card to the loader: PCI bus, kernel driver, device node, vendor file, vendor library.

#include "plugins/gpu/driver/absence.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::gpu {
namespace {

namespace fs = std::filesystem;
using Findings = std::vector<std::string>;

struct Maker {
  std::string_view pci_id;
  std::string_view name;
  /// Parts of the names of its OpenCL libraries.
  std::vector<std::string_view> libraries;
  std::string_view remedy;
};

const Maker makers[] = {
    {"0x10de",
     "NVIDIA",
     {"nvidia"},
     "Install nvidia-opencl-icd; in a container, write libnvidia-opencl.so.1 to /etc/OpenCL/vendors/nvidia.icd"},
    {"0x1002", "AMD", {"amdocl", "rusticl"}, "Install ROCm's OpenCL runtime"},
    {"0x8086", "Intel", {"igdrcl", "rusticl"}, "Install intel-opencl-icd"},
};

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code ignored;
  std::vector<fs::path> entries(fs::directory_iterator(folder, ignored), {});
  std::ranges::sort(entries);
  return entries;
}

std::string first_line_of(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return std::string(trimmed(line));
}

/// Returns the names of the libraries that the vendor files list.
std::string check_vendor_files(const fs::path& root, Findings& findings) {
  // The loader's own variable names a folder, a vendor file or a library.
  const char* chosen = std::getenv("OCL_ICD_VENDORS");
  const fs::path place = chosen != nullptr && *chosen != '\0' ? chosen : root / "etc/OpenCL/vendors";
  std::vector<fs::path> files = place.extension() == ".icd" ? std::vector{place} : entries_of(place);
  std::erase_if(files, [](const fs::path& file) { return file.extension() != ".icd"; });
  if (files.empty()) {
    findings.push_back(fmt::format(
        "No OpenCL driver is registered: {} holds no vendor file (*.icd). Install your GPU's OpenCL driver, or "
        "pocl-opencl-icd to run the GPU kernels on the CPU.",
        place.string()));
  }
  std::string libraries;
  for (const fs::path& file : files) {
    const std::string library = first_line_of(file);
    libraries += lower_case(library) + '\n';
    if (library.empty()) {
      findings.push_back(fmt::format("{} is empty or unreadable. Install its driver again.", file.string()));
    } else if (dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL) == nullptr) {
      findings.push_back(
          fmt::format("{} names a library that does not load ({}). Install that driver again, or add its "
                      "folder to LD_LIBRARY_PATH.",
                      file.string(), dlerror()));
    }
  }
  return libraries;
}

/// Returns whether there is any card.
bool check_cards(const fs::path& root, const std::string& libraries, Findings& findings) {
  bool has_card = false;
  for (const fs::path& card : entries_of(root / "sys/bus/pci/devices")) {
    const Maker* maker = std::ranges::find(makers, first_line_of(card / "vendor"), &Maker::pci_id);
    if (maker == std::end(makers) || !first_line_of(card / "class").starts_with("0x03")) continue;
    has_card = true;
    const std::string place = fmt::format("The {} card at PCI address {}", maker->name, card.filename().string());
    const auto is_listed = [&](std::string_view part) { return libraries.contains(part); };
    if (std::error_code ignored; !fs::exists(card / "driver", ignored)) {
      findings.push_back(fmt::format("{} has no kernel driver. Install {}'s driver and restart.", place, maker->name));
    } else if (std::ranges::none_of(maker->libraries, is_listed)) {
      findings.push_back(fmt::format("{} has no OpenCL vendor file. {}.", place, maker->remedy));
    }
  }
  return has_card;
}

void check_device_nodes(const fs::path& root, bool has_card, Findings& findings) {
  std::vector<fs::path> nodes = entries_of(root / "dev/dri");
  std::erase_if(nodes, [](const fs::path& node) { return !node.filename().string().starts_with("renderD"); });
  for (const char* node : {"dev/nvidiactl", "dev/kfd", "dev/dxg"}) {
    if (access((root / node).c_str(), F_OK) == 0) nodes.push_back(root / node);
  }
  for (const fs::path& node : nodes) {
    if (access(node.c_str(), R_OK | W_OK) == 0) continue;
    findings.push_back(fmt::format(
        "This user may not open {}. Join the group that owns it (usually render or video) and log in again.",
        node.string()));
  }
  if (has_card && nodes.empty()) {
    findings.emplace_back("/dev has no GPU node. Start a container with --gpus all (NVIDIA) or --device /dev/dri.");
  }
}

void check_visibility(Findings& findings) {
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"}) {
    if (const char* value = std::getenv(name)) {
      findings.push_back(fmt::format("{} is set to '{:.40}', which may hide a GPU. Unset it.", name, value));
    }
  }
}

}  // namespace

std::string explain_absence(const fs::path& root) {
  Findings findings;
  const bool has_card = check_cards(root, check_vendor_files(root, findings), findings);
  check_device_nodes(root, has_card, findings);
  check_visibility(findings);
  if (!has_card) findings.emplace_back("No NVIDIA, AMD or Intel card shows on the PCI bus.");
  if (findings.empty())
    return "The OpenCL driver does not list the card. It may be too old for it; `clinfo` says more.";
  return join(findings, " ");
}

}  // namespace tannin::gpu
