#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace tannin::system {

/// XXH3 of some bytes, which is the same on every machine and in every release. It finds damage, not forgery.
class Checksum {
 public:
  Checksum();
  ~Checksum();

  void add(std::string_view bytes);
  /// Of all that has been added so far.
  uint64_t value() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

uint64_t checksum_of(std::string_view bytes);

}  // namespace tannin::system
