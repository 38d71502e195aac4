#include "system/pending_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "system/error.hpp"

namespace tannin::system {
namespace {

namespace fs = std::filesystem;

// EINVAL means that the file system has nothing to sync.
bool sync_to_disk(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool is_synced = fsync(descriptor) == 0 || errno == EINVAL;
  close(descriptor);
  return is_synced;
}

}  // namespace

PendingFile::PendingFile(const fs::path& path)
    : path_(path), draft_(fmt::format("{}.{:08x}.partial", path.string(), std::random_device()())) {
  std::error_code ignored;
  require(!fs::exists(path, ignored) || fs::is_regular_file(path, ignored), "Cannot write {}: it is not a plain file.",
          path.string());
  fs::create_directories(path.parent_path(), ignored);
  stream_.open(draft_, std::ios::binary);
  check(!stream_.fail());
  // A private file stays private.
  if (fs::exists(path, ignored)) {
    fs::permissions(draft_, fs::status(path, ignored).permissions() | fs::perms::owner_read, ignored);
  }
}

PendingFile::~PendingFile() {
  std::error_code ignored;
  if (!keeps_draft_) fs::remove(draft_, ignored);
}

void PendingFile::close() {
  stream_.close();
  check(!stream_.fail() && sync_to_disk(draft_));
}

// Syncing the folder keeps renames in order across a power cut. One that cannot be read is still fine to write to.
void PendingFile::publish() {
  std::error_code error;
  fs::rename(draft_, path_, error);
  require(!error, "Cannot write {}: {}.", path_.string(), error.message());
  sync_to_disk(path_.has_parent_path() ? path_.parent_path() : ".");
}

void PendingFile::check(bool has_worked) const {
  if (!has_worked) fail("Cannot write {}: {}.", path_.string(), std::generic_category().message(errno));
}

}  // namespace tannin::system
