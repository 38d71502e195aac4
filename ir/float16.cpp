#include "tannin/float16.hpp"

#include "ir/halves.hpp"

namespace tannin {

template <int ExponentBits>
HalfWidthFloat<ExponentBits>::HalfWidthFloat(float value) : bits_(ir::half_bits<ExponentBits>(value)) {}

template <int ExponentBits>
HalfWidthFloat<ExponentBits>::operator float() const {
  return ir::half_value<ExponentBits>(bits_);
}

template class HalfWidthFloat<5>;
template class HalfWidthFloat<8>;

}  // namespace tannin
