#pragma once

#include <bit>
#include <cstdint>

namespace tapegrad {

/// The upper half of a float: its range, with 8 bits of precision. It is only stored; arithmetic
/// converts it.
class BFloat16 {
 public:
  BFloat16() = default;
  /// Rounds to the nearest, and a tie to the even one.
  template <class Number>
  constexpr explicit BFloat16(Number number) {
    const auto bits = std::bit_cast<uint32_t>(static_cast<float>(number));
    const bool is_nan = (bits & 0x7FFFFFFF) > 0x7F800000;  // Which rounding could make infinite.
    bits_ = is_nan ? 0x7FC0 : static_cast<uint16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
  }

  constexpr operator float() const { return std::bit_cast<float>(uint32_t{bits_} << 16); }

 private:
  uint16_t bits_;
};

}  // namespace tapegrad
