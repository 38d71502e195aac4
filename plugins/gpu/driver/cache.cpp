// A file holds the key, the binary, and a hash of the binary.

#include "plugins/gpu/driver/cache.hpp"

#include <fstream>
#include <random>
#include <sstream>

#include "system/checksum.hpp"
#include "system/error.hpp"

namespace tannin::gpu {
namespace {

constexpr size_t hash_length = 16;

std::string hash_of(std::string_view bytes) { return fmt::format("{:016x}", system::checksum_of(bytes)); }

}  // namespace

CacheEntry::CacheEntry(const std::string& folder, std::string key)
    : key_(std::move(key)), path_(std::filesystem::path(folder) / (hash_of(key_) + ".cl_cache")) {}

std::string CacheEntry::load() const {
  std::ostringstream stream;
  stream << std::ifstream(path_, std::ios::binary).rdbuf();
  const std::string_view file = stream.view();
  if (file.size() <= key_.size() + hash_length || !file.starts_with(key_)) return {};
  const std::string_view binary = file.substr(key_.size(), file.size() - key_.size() - hash_length);
  return std::string(file.ends_with(hash_of(binary)) ? binary : "");
}

void CacheEntry::store(const std::string& binary) const {
  std::error_code ignored;
  std::filesystem::create_directories(path_.parent_path(), ignored);
  const std::filesystem::path draft = fmt::format("{}.{:08x}", path_.string(), std::random_device()());
  std::ofstream file(draft, std::ios::binary);
  file << key_ << binary << hash_of(binary);
  file.close();
  if (file.good()) std::filesystem::rename(draft, path_, ignored);
  std::filesystem::remove(draft, ignored);
}

}  // namespace tannin::gpu
