#include "frontend/writer.hpp"

#include "frontend/format.hpp"
#include "frontend/openvino/writer.hpp"
#include "system/error.hpp"
#include "system/pending_file.hpp"
#include "system/text.hpp"

namespace tannin::frontend {
namespace {

namespace fs = std::filesystem;
using system::PendingFile;

}  // namespace

std::vector<std::string> write_model(ir::Graph graph, const fs::path& xml, const fs::path& bin, bool compresses) {
  require(lower_case(xml.extension().string()) == ".xml", "The name of a model's file must end in .xml, unlike '{}'.",
          xml.string());
  const fs::path weights = bin.empty() ? weights_beside(xml) : bin;
  std::error_code ignored;
  const auto place_of = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  require(place_of(xml).empty() || place_of(xml) != place_of(weights),
          "The model and its weights cannot both go to {}.", xml.string());
  PendingFile xml_file(xml);
  PendingFile bin_file(weights);
  std::vector<std::string> kept = openvino::write(std::move(graph), xml_file.stream(), bin_file.stream(), compresses);
  xml_file.close();
  bin_file.close();
  // Two files cannot be renamed at once, and the old .xml must never meet the new .bin. So a note replaces it first.
  if (fs::exists(xml, ignored)) {
    PendingFile note(xml);
    note.stream() << fmt::format("{} To complete it, rename {} to {} if that is not done yet, and {} to {}.\n",
                                 interrupted_save, bin_file.draft().filename().string(), weights.filename().string(),
                                 xml_file.draft().filename().string(), xml.filename().string());
    note.close();
    note.publish();
    bin_file.keep_draft();
    xml_file.keep_draft();
  }
  bin_file.publish();
  xml_file.publish();
  return kept;
}

void write_outline(const ir::Graph& graph, const fs::path& xml) {
  PendingFile file(xml);
  openvino::write_outline(graph, file.stream());
  file.close();
  file.publish();
}

}  // namespace tannin::frontend
