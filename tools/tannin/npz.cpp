#include "tools/tannin/npz.hpp"

#include <zip.h>

#include <array>
#include <istream>

#include "tannin/printable.hpp"
#include "tools/kit/failure.hpp"
#include "tools/kit/files.hpp"
#include "tools/kit/npy.hpp"

namespace tannin::tools {
namespace {

class Member : public std::streambuf {
 public:
  explicit Member(zip_file_t* file) : file_(file, zip_fclose) {}

  /// libzip checks a member's checksum on reaching its end.
  bool ends_whole() {
    return underflow() == traits_type::eof() && zip_error_code_zip(zip_file_get_error(file_.get())) == ZIP_ER_OK;
  }

 private:
  int_type underflow() override {
    const zip_int64_t count = zip_fread(file_.get(), buffer_.data(), buffer_.size());
    if (count <= 0) return traits_type::eof();
    setg(buffer_.data(), buffer_.data(), buffer_.data() + count);
    return traits_type::to_int_type(buffer_[0]);
  }

  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
  std::array<char, 1 << 16> buffer_;
};

}  // namespace

Npz::Npz(const std::filesystem::path& path) : path_(path.string()) {
  open_file(path);
  zip_t* archive = zip_open(path.c_str(), ZIP_RDONLY, nullptr);
  if (archive == nullptr) refuse("{} is no .npz file, or has been cut short. Write one with numpy.savez.", path_);
  archive_.reset(archive, zip_discard);
}

Tensor Npz::find(const std::string& name) const {
  zip_stat_t status;
  if (zip_stat(archive_.get(), (name + ".npy").c_str(), 0, &status) != 0) return {};
  return at(fmt::format("{}, array '{}'", path_, printable(name)), [&] {
    zip_file_t* file = zip_fopen_index(archive_.get(), status.index, 0);
    if (file == nullptr) refuse("{}.", zip_strerror(archive_.get()));
    Member member(file);
    std::istream stream(&member);
    const Tensor tensor = read_npy(stream, status.size);
    if (!member.ends_whole()) refuse("It is damaged.");
    return tensor;
  });
}

size_t Npz::size() const { return zip_get_num_entries(archive_.get(), 0); }

}  // namespace tannin::tools
