// What editors, other systems and other languages do to a model's files.

#include <clocale>
#include <fstream>
#include <regex>
#include <sstream>

#include "tests/faults/network.hpp"

namespace tannin::test {
namespace {

namespace fs = std::filesystem;

class OrdinaryFiles : public testing::Test {
 protected:
  OrdinaryFiles() {
    model_->input().set_names({"вход"});
    serialize(model_, xml_);
  }

  static std::string text_of(const fs::path& path) {
    return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  }

  void expect_the_model(const fs::path& path) const {
    const auto read = Core().read_model(path);
    EXPECT_EQ(read->input().get_any_name(), "вход");
    EXPECT_TRUE(elements_match(infer(read, {images(2)}), infer(model_, {images(2)})));
  }

  ScratchFolder folder_;
  fs::path xml_ = folder_.path() / "model.xml";
  std::shared_ptr<Model> model_ = small_network();
};

std::string in_utf16(const std::string& text, bool is_big_endian) {
  std::string bytes;
  for (const char16_t unit : u'\uFEFF' + fs::path(text).u16string()) {
    for (const bool is_high : {is_big_endian, !is_big_endian}) bytes += static_cast<char>(is_high ? unit >> 8 : unit);
  }
  return bytes;
}

TEST_F(OrdinaryFiles, ReadLikeCleanOnes) {
  const std::string clean = text_of(xml_);
  const auto with = [&](const char* pattern, const char* replacement) {
    return std::regex_replace(clean, std::regex(pattern), replacement);
  };
  int index = 0;
  for (const std::string& text :
       {"\xEF\xBB\xBF" + clean, "\n\n" + clean, with("\n", "\r\n"), with(">\\s+<", "><"), with("<dim>", "<dim>\r\n  "),
        with("</dim>", "\n\t</dim>"), with("<(layer |dim>|edge )", "<!-- <net> --><$1"),
        with("<dim>", "<dim> <!-- 7 --> "), with("\" ", "\"\r\n\t"), with("\"", "'"), in_utf16(clean, false),
        in_utf16(with("\n", "\r\n"), true)}) {
    SCOPED_TRACE(index++);
    expect_the_model(folder_.write("model.xml", text));
  }
}

TEST_F(OrdinaryFiles, MayHaveUpperCaseExtensionsAndAnyScript) {
  const fs::path xml = folder_.path() / "模型 №1" / "نموذج {0}.v2.XML";
  serialize(model_, xml);
  expect_the_model(xml);
  fs::rename(fs::path(xml).replace_extension(".bin"), fs::path(xml).replace_extension(".BIN"));
  expect_the_model(xml);
  serialize(model_, xml);
  EXPECT_EQ(std::ranges::distance(fs::directory_iterator(xml.parent_path())), 2);
}

// The C library's side needs a locale that is installed, as in `LC_ALL=de_DE.UTF-8`.
TEST_F(OrdinaryFiles, DoNotDependOnTheLocale) {
  struct Commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  Sketch sketch;
  const ir::Term x = sketch.input({1200}).apply("Clamp", {}, {{"min", -0.25}, {"max", 1234.5}});
  const auto model = model_of(sketch.giving({x * 1.5}));
  const TensorVector inputs{random_tensor(element::f32, {1200}, 1)};
  const auto saved = [&] {
    model->set_rt_info(0.5, "threshold");
    serialize(model, xml_);
    return text_of(xml_);
  };
  const std::string plain = saved();
  const Tensor expected = infer(model, inputs);
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new Commas));
  std::setlocale(LC_ALL, "");
  EXPECT_EQ(saved(), plain);
  for (const std::string& device : device_names())
    EXPECT_TRUE(elements_match(infer(Core().read_model(xml_), inputs, device), expected)) << device;
  std::locale::global(before);
}

}  // namespace
}  // namespace tannin::test
