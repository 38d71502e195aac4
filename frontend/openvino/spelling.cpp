#include "frontend/openvino/spelling.hpp"

#include <algorithm>

#include "frontend/assembly.hpp"
#include "frontend/openvino/attributes.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::frontend::openvino {
namespace {

/// The ops whose newest version came with each opset. All others have not changed since opset 1.
constexpr std::pair<int, std::string_view> newest_versions[]{
    {2, "BatchToSpace ROIPooling ReorgYolo SpaceToBatch"},
    {3,
     "Broadcast Bucketize CumSum EmbeddingBagOffsetsSum EmbeddingBagPackedSum EmbeddingSegmentsSum "
     "ExtractImagePatches GRUCell NonZero RNNCell ScatterUpdate ShapeOf ShuffleChannels"},
    {4, "Acosh Asinh Atanh CTCLoss HSwish LSTMCell Mish Proposal Range ReduceL1 ReduceL2 SoftPlus Swish"},
    {5, "BatchNormInference GRUSequence HSigmoid LSTMSequence LogSoftmax Loop RNNSequence Round"},
    {6,
     "Assign CTCGreedyDecoderSeqLen ExperimentalDetectronDetectionOutput "
     "ExperimentalDetectronGenerateProposalsSingleImage ExperimentalDetectronPriorGridGenerator "
     "ExperimentalDetectronROIFeatureExtractor ExperimentalDetectronTopKROIs GatherElements MVN ReadValue"},
    {7, "DFT Einsum Gelu IDFT Roll"},
    {8,
     "AdaptiveAvgPool AdaptiveMaxPool DeformableConvolution DetectionOutput Gather GatherND I420toBGR I420toRGB If "
     "MatrixNms NV12toBGR NV12toRGB PriorBox RandomUniform Slice Softmax"},
    {9, "Eye GenerateProposals GridSample IRDFT MulticlassNms NonMaxSuppression RDFT ROIAlign SoftSign"},
    {10, "IsFinite IsInf IsNaN Unique"},
    {11, "Interpolate TopK"},
    {12, "GroupNormalization Pad ScatterElementsUpdate"},
    {13, "BitwiseAnd BitwiseNot BitwiseOr BitwiseXor FakeConvert Multinomial NMSRotated ScaledDotProductAttention"},
    {14, "ConvertPromoteTypes Inverse MaxPool"},
    {15,
     "BitwiseLeftShift BitwiseRightShift Col2Im EmbeddingBagOffsets EmbeddingBagPacked ROIAlignRotated STFT "
     "ScatterNDUpdate SearchSorted SliceScatter Squeeze"},
    {16, "AvgPool ISTFT Identity OneHot SegmentMax SparseFillEmptyRows"},
    {17, "BGRtoNV12 ErfInv GroupedMatMul Histc RGBtoNV12"},
};

/// Such a pool is written without its dilations, in the version that older runtimes read too.
bool is_plain_average(const ir::Node& node) {
  return node.is("AvgPool") && std::ranges::all_of(node.attributes.ints("dilations"), [](int64_t n) { return n == 1; });
}

/// Only the first version has peepholes, coupled gates and other orders of them.
bool is_old_lstm_cell(const ir::Node& node) {
  return node.is("LSTMCell") && (node.inputs.size() > 6 || node.attributes.flag("input_forget") ||
                                 node.attributes.text("weights_format") != "fico");
}

int opset_of(const ir::Node& node) {
  if (is_old_lstm_cell(node)) return 1;
  if (is_plain_average(node)) return 14;
  if (node.is("NonMaxSuppression") && node.attributes.flag("limits_soft_overlap")) return 5;
  for (const auto& [opset, ops] : newest_versions) {
    if (std::ranges::contains(split(ops, ' '), node.op->name)) return opset;
  }
  return 1;
}

struct Speller {
  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(int64_t number) const { return std::to_string(number); }
  std::string operator()(double number) const { return fmt::format("{}", number); }
  std::string operator()(const std::string& text) const {
    // The one value that is not in lower case in the specification.
    constexpr std::string_view caffe = "caffe.priorboxparameter.";
    if (!text.starts_with(caffe)) return text;
    return "caffe.PriorBoxParameter." + upper_case(text.substr(caffe.size()));
  }
  std::string operator()(const ir::Ints& list) const { return join(list, ",", *this); }
  std::string operator()(const ir::Reals& list) const { return join(list, ",", *this); }
  std::string operator()(element::Type type) const { return type.to_string(); }
  std::string operator()(const PartialShape& shape) const {
    const std::string text = shape.to_string();
    return text.substr(1, text.size() - 2);
  }
  template <typename T>
  std::string operator()(const std::shared_ptr<T>& /*constant_or_body*/) const {
    return {};
  }
};

std::string precision_of(element::Type type) {
  if (type.is_dynamic()) return "UNSPECIFIED";
  if (type == element::boolean) return "BOOL";
  if (type == element::u1) return "BIN";
  const bool is_ieee = type == element::f16 || type == element::f32 || type == element::f64;
  return is_ieee ? fmt::format("FP{}", type.bitwidth()) : upper_case(type.to_string());
}

bool is_xml_name(std::string_view name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
  return !name.empty() && is_letter(name[0]) &&
         std::ranges::all_of(name, [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); });
}

}  // namespace

void write_op(pugi::xml_node layer, const ir::Node& node) {
  layer.append_attribute("type") = node.is("Constant") ? "Const" : std::string(node.op->name).c_str();
  layer.append_attribute("version") = fmt::format("opset{}", opset_of(node)).c_str();
}

void write_attributes(pugi::xml_node data, const ir::Node& node) {
  for (const auto& [name, value] : node.attributes) {
    const bool is_ours = name == "limits_soft_overlap" || name == "carried" || name == "outside";
    const bool is_elsewhere = std::holds_alternative<std::shared_ptr<const ir::Graph>>(value) ||
                              std::holds_alternative<std::shared_ptr<const ir::Constant>>(value);
    if (!is_ours && !is_elsewhere) data.append_attribute(name.c_str()) = std::visit(Speller(), value).c_str();
  }
  if (is_plain_average(node)) data.remove_attribute("dilations");
  // The op table promotes any two types, which a file must ask for.
  if (node.is("ConvertPromoteTypes")) data.append_attribute("promote_unsafe") = true;
}

pugi::xml_node write_port(pugi::xml_node list, size_t id, const ir::Fact& fact) {
  pugi::xml_node port = list.append_child("port");
  port.append_attribute("id") = id;
  port.append_attribute("precision") = precision_of(fact.type).c_str();
  for (const ir::Dim& size : fact.shape.value_or(ir::Dims())) {
    port.append_child("dim").text() = size.is_static() ? size.value() : -1;
  }
  return port;
}

std::string join_names(const std::vector<std::string>& names) {
  return join(names, ",", [](const std::string& name) {
    std::string escaped;
    for (const char c : name) escaped.append(c == ',' ? "\\" : "").push_back(c);
    return escaped;
  });
}

void write_notes(pugi::xml_node section, const ir::Notes& notes) {
  std::map<std::string, pugi::xml_node> entries;
  for (const auto& [path, value] : notes) {
    pugi::xml_node parent = section;
    int depth = 0;
    for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
      end = path.find('/', start);
      // What would lie deeper than a reader goes is one name, with its slashes.
      if (++depth == max_nesting || end >= longest_note_prefix) end = std::string::npos;
      pugi::xml_node& entry = entries[path.substr(0, end)];
      if (const std::string key = path.substr(start, end - start); !entry) {
        entry = parent.append_child(is_xml_name(key) ? key.c_str() : "info");
        if (!is_xml_name(key)) entry.append_attribute("name") = key.c_str();
      }
      parent = entry;
    }
    parent.append_attribute("value") = value.c_str();
  }
}

}  // namespace tannin::frontend::openvino
