// A process that is killed while it saves over a model, or whose disk fills up.

#include <fcntl.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <regex>

#include "tests/faults/network.hpp"

namespace {

int renames_to_death = 0;

}  // namespace

// This replaces the function in the whole process.
extern "C" int rename(const char* from, const char* to) noexcept {
  if (--renames_to_death == 0) std::_Exit(9);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

namespace tannin::test {
namespace {

namespace fs = std::filesystem;

class SavingOver : public testing::Test {
 protected:
  SavingOver() { serialize(old_, xml_); }

  bool holds(const std::shared_ptr<Model>& model) const {
    return elements_match(infer(Core().read_model(xml_), {images(9)}), infer(model, {images(9)}));
  }

  ScratchFolder folder_;
  fs::path xml_ = folder_.path() / "model.xml";
  std::shared_ptr<Model> old_ = small_network();
  std::shared_ptr<Model> new_ = small_network(50);
};

TEST_F(SavingOver, OneChangedByteOfTheWeightsIsRefused) {
  const fs::path bin = folder_.path() / "model.bin";
  for (const size_t fifths : {1, 2, 3, 4}) {
    serialize(old_, xml_);
    std::fstream file(bin, std::ios::in | std::ios::out | std::ios::binary);
    const auto place = static_cast<std::streamoff>(fs::file_size(bin) / 5 * fifths);
    const int byte = file.seekg(place).get();
    file.seekp(place).put(static_cast<char>(byte ^ 1)).flush();
    EXPECT_THAT(error_of([&] { Core().read_model(xml_); }), mentions("damaged")) << fifths;
  }
}

TEST_F(SavingOver, AKillLeavesTheOldModelOrSaysHowToCompleteTheNew) {
  for (int renames = 1; renames <= 3; ++renames) {
    serialize(old_, xml_);
    EXPECT_EXIT((renames_to_death = renames, serialize(new_, xml_)), testing::ExitedWithCode(9), "");
    if (renames > 1) {
      const std::string error = error_of([&] { Core().read_model(xml_); });
      ASSERT_THAT(error, mentions("was interrupted"));
      const std::regex advice(R"((\S+\.partial) to (model\.\w+))");
      for (std::sregex_iterator match(error.begin(), error.end(), advice), end; match != end; ++match) {
        std::error_code is_done;
        fs::rename(folder_.path() / match->str(1), folder_.path() / match->str(2), is_done);
      }
    }
    EXPECT_EQ(holds(old_), renames == 1);
    EXPECT_EQ(holds(new_), renames > 1);
  }
}

TEST_F(SavingOver, KeepsAPrivateModelPrivate) {
  const fs::perms own = fs::perms::owner_read | fs::perms::owner_write;
  for (const auto& file : fs::directory_iterator(folder_.path())) fs::permissions(file, own);
  serialize(new_, xml_);
  for (const auto& file : fs::directory_iterator(folder_.path())) EXPECT_EQ(file.status().permissions(), own);
}

TEST_F(SavingOver, TwoSpellingsOfOneFileAreRefused) {
  EXPECT_THAT(error_of([&] { serialize(new_, xml_, folder_.path() / "./model.xml"); }), mentions("cannot both"));
  EXPECT_TRUE(holds(old_));
}

TEST_F(SavingOver, KeepsNotesThatLieDeeperThanAReaderGoes) {
  std::string deep = "a";
  for (int i = 0; i < 100; ++i) deep += "/a";
  for (const std::string& key : {deep, std::string(2000, 'b') + "/c"}) new_->set_rt_info(7, key);
  serialize(new_, xml_);
  EXPECT_EQ(runtime::flattened(Core().read_model(xml_)->get_rt_info()), runtime::flattened(new_->get_rt_info()));
}

TEST_F(SavingOver, AFullDiskLeavesTheOldModelAndNothingElse) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  for (const rlim_t bytes : {rlim_t{0}, rlim_t{100}, fs::file_size(folder_.path() / "model.bin") - 1}) {
    const rlimit full{bytes, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &full);
    const std::string error = error_of([&] { serialize(new_, xml_); });
    setrlimit(RLIMIT_FSIZE, &before);
    EXPECT_THAT(error, mentions("Cannot write", "too large"));
    EXPECT_TRUE(holds(old_));
    EXPECT_EQ(std::ranges::distance(fs::directory_iterator(folder_.path())), 2);
  }
  std::signal(SIGXFSZ, handler);
}

}  // namespace
}  // namespace tannin::test
