#include "frontend/writer.hpp"

#include <cerrno>
#include <fstream>
#include <random>

#include "frontend/openvino/writer.hpp"
#include "system/error.hpp"

namespace tannin::frontend {
namespace {

namespace fs = std::filesystem;

/// A file that takes its name only once it is whole.
class PendingFile {
 public:
  explicit PendingFile(const fs::path& path)
      : path_(path), draft_(fmt::format("{}.{:08x}.partial", path.string(), std::random_device()())) {
    std::error_code ignored;
    require(!fs::exists(path, ignored) || fs::is_regular_file(path, ignored),
            "Cannot write {}: it is not a plain file.", path.string());
    fs::create_directories(path.parent_path(), ignored);
    stream_.open(draft_, std::ios::binary);
    check();
  }
  ~PendingFile() {
    std::error_code ignored;
    fs::remove(draft_, ignored);
  }

  std::ostream& stream() { return stream_; }
  void close() {
    stream_.close();
    check();
  }
  void publish() {
    std::error_code error;
    fs::rename(draft_, path_, error);
    require(!error, "Cannot write {}: {}.", path_.string(), error.message());
  }

 private:
  void check() const {
    if (!stream_) fail("Cannot write {}: {}.", path_.string(), std::generic_category().message(errno));
  }

  fs::path path_;
  fs::path draft_;
  std::ofstream stream_;
};

}  // namespace

std::vector<std::string> write_model(ir::Graph graph, const fs::path& xml, const fs::path& bin, bool compresses) {
  require(xml.extension() == ".xml", "The name of a model's file must end in .xml, unlike '{}'.", xml.string());
  require(xml != bin, "The model and its weights cannot both go to {}.", xml.string());
  PendingFile xml_file(xml);
  PendingFile bin_file(bin.empty() ? fs::path(xml).replace_extension(".bin") : bin);
  std::vector<std::string> kept = openvino::write(std::move(graph), xml_file.stream(), bin_file.stream(), compresses);
  xml_file.close();
  bin_file.close();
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
