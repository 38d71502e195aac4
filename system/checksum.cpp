#include "system/checksum.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tannin::system {

struct Checksum::State : XXH3_state_t {};

Checksum::Checksum() : state_(std::make_unique<State>()) { XXH3_64bits_reset(state_.get()); }

Checksum::~Checksum() = default;

void Checksum::add(std::string_view bytes) { XXH3_64bits_update(state_.get(), bytes.data(), bytes.size()); }

uint64_t Checksum::value() const { return XXH3_64bits_digest(state_.get()); }

uint64_t checksum_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace tannin::system
