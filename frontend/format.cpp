#include "frontend/format.hpp"

#include <protozero/pbf_reader.hpp>

#include <array>
#include <cctype>

#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::frontend {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view with_ovc = "Convert it with `ovc MODEL`, from `pip install openvino`";
constexpr std::string_view from_pytorch = "Load it in PyTorch, and export it with `torch.onnx.export`";

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view kind;
  std::string_view remedy;
};

constexpr std::array foreign_signatures{
    Signature{4, "TFL3", "a TensorFlow Lite model", with_ovc},
    Signature{4, "ORTM", "an ONNX Runtime .ort file", "Use the .onnx file that it was made from"},
    Signature{0, "PK\x03\x04", "a zip archive, such as a PyTorch or Keras checkpoint",
              "Load it in its framework, and export it with `torch.onnx.export` or `model.export(format=\"onnx\")`"},
    Signature{0, "\x80\x02", "a PyTorch checkpoint or another Python pickle", from_pytorch},
    Signature{0, "\x80\x03", "a PyTorch checkpoint or another Python pickle", from_pytorch},
    Signature{0, "\x80\x04", "a PyTorch checkpoint or another Python pickle", from_pytorch},
    Signature{0, "\x80\x05", "a PyTorch checkpoint or another Python pickle", from_pytorch},
    Signature{0, "\x89HDF", "a Keras HDF5 model", "Load it in Keras, and save it with `model.export(format=\"onnx\")`"},
    Signature{0, "GGUF", "a GGUF file", "Export the model that it was made from with `optimum-cli export onnx`"},
    Signature{0, "\x1f\x8b", "a gzip archive", "Unpack it first"},
    Signature{4, "\0\0\0\0{"sv, "a safetensors file, which holds weights but no graph",
              "Export the model with `optimum-cli export onnx` or `torch.onnx.export`"},
};

bool is_xml(std::string_view content) {
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) return true;
  if (content.starts_with("\xEF\xBB\xBF")) content.remove_prefix(3);
  content = trimmed(content);
  return content.size() > 1 && content[0] == '<' &&
         (content[1] == '?' || content[1] == '!' || std::isalpha(static_cast<unsigned char>(content[1])) != 0);
}

/// The top level of a protocol buffer, as far as it can be followed.
struct Outline {
  bool has_onnx_graph = false;
  bool is_whole = false;
};

Outline outline_of(std::string_view content) {
  Outline outline;
  try {
    // ModelProto has no field above 26. Field 1 is a number in it, and a message in TensorFlow's GraphDef.
    for (protozero::pbf_reader fields(content.data(), content.size()); fields.next(); fields.skip()) {
      const bool is_message = fields.wire_type() == protozero::pbf_wire_type::length_delimited;
      if (fields.tag() > 64) return outline;
      if (fields.tag() == 7 && is_message) outline.has_onnx_graph = true;
    }
    outline.is_whole = true;
  } catch (const protozero::exception&) {
    outline.is_whole = false;
  }
  return outline;
}

constexpr size_t placeholder_bytes = 64;

std::optional<std::string> describe_start(std::string_view start) {
  const std::string text = lower_case(trimmed(start.substr(0, placeholder_bytes)));
  if (start.empty()) return "The file is empty, as a failed download or copy leaves it. Fetch it again.";
  if (text.starts_with("version https://git-lfs")) {
    return "The file is a Git LFS pointer, not the data. Run `git lfs pull` in its repository.";
  }
  if (text.starts_with("<!doctype html") || text.starts_with("<html")) {
    return "The file is a web page, saved in place of the data. Download the raw file.";
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> describe_placeholder(const system::File& file) {
  std::string start(std::min<uint64_t>(file.size(), placeholder_bytes), '\0');
  file.read(0, std::as_writable_bytes(std::span(start)));
  return describe_start(start);
}

std::filesystem::path weights_beside(const std::filesystem::path& xml) {
  const auto with = [&](const char* extension) { return std::filesystem::path(xml).replace_extension(extension); };
  std::error_code ignored;
  return with(!exists(with(".bin"), ignored) && exists(with(".BIN"), ignored) ? ".BIN" : ".bin");
}

void refuse_foreign_folder(const std::filesystem::path& model) {
  std::error_code ignored;
  require(!exists(model / "saved_model.pb", ignored),
          "{} is a TensorFlow SavedModel; Tannin reads OpenVINO IR and ONNX. {}.", model.string(), with_ovc);
}

Format format_of(std::string_view content) {
  if (content.starts_with(interrupted_save)) fail("{:.1200}", content.substr(0, content.find('\n')));
  if (const auto placeholder = describe_start(content)) fail("{}", *placeholder);
  if (is_xml(content)) return Format::openvino;
  for (const Signature& signature : foreign_signatures) {
    if (content.size() > signature.offset && content.substr(signature.offset).starts_with(signature.bytes)) {
      fail("This is {}; Tannin reads OpenVINO IR and ONNX. {}.", signature.kind, signature.remedy);
    }
  }
  const Outline outline = outline_of(content);
  if (outline.has_onnx_graph && (outline.is_whole || content[0] == '\x08')) return Format::onnx;
  if (outline.is_whole && (content[0] == '\x0A' || content.starts_with("\x08\x01\x12"))) {
    fail("This looks like a TensorFlow or PaddlePaddle model; Tannin reads OpenVINO IR and ONNX. {}.", with_ovc);
  }
  fail("This is neither an OpenVINO IR nor an ONNX model. For an IR, name the .xml file; its .bin is found beside it.");
}

}  // namespace tannin::frontend
