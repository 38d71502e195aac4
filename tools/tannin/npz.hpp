#pragma once

#include <filesystem>
#include <memory>

#include "tannin/tensor.hpp"

struct zip;

namespace tannin::tools {

/// What numpy.savez and savez_compressed write. An array is only read when it is asked for.
class Npz {
 public:
  explicit Npz(const std::filesystem::path& path);

  /// An empty handle if there is no such array.
  Tensor find(const std::string& name) const;
  size_t size() const;

 private:
  std::string path_;
  std::shared_ptr<zip> archive_;
};

}  // namespace tannin::tools
