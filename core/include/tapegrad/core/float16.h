#pragma once

#include <bit>
#include <cstdint>

namespace tapegrad {

/// IEEE half precision: 11 bits of precision, up to 65,504. It is only stored; arithmetic converts
/// it.
class Float16 {
 public:
  Float16() = default;
  /// Rounds to the nearest, and a tie to the even one.
  template <class Number>
  constexpr explicit Float16(Number number) {
    const auto bits = std::bit_cast<uint32_t>(static_cast<float>(number));
    bits_ = static_cast<uint16_t>((bits >> 16 & kSign) | narrowed(bits & 0x7FFFFFFF));
  }

  constexpr operator float() const {
    const uint32_t sign = (bits_ & kSign) << 16;
    const uint32_t magnitude = bits_ & ~kSign;
    if (magnitude >= kInfinity) return std::bit_cast<float>(sign | 0x7F800000 | magnitude << 13);
    if (magnitude >= 0x400) return std::bit_cast<float>(sign | ((magnitude << 13) + kRebias));
    return static_cast<float>(magnitude) * (sign != 0 ? -0x1p-24F : 0x1p-24F);
  }

 private:
  static constexpr uint32_t kSign = 0x8000;
  static constexpr uint32_t kInfinity = 0x7C00;
  static constexpr uint32_t kRebias = (127 - 15) << 23;

  static constexpr uint32_t narrowed(uint32_t magnitude) {
    const auto value = std::bit_cast<float>(magnitude);
    if (magnitude > 0x7F800000) return kInfinity | 0x200;  // NaN
    if (value >= 0x1p16F) return kInfinity;
    // Floats from 0.5 up are spaced like subnormal halves, so the addition does the rounding.
    if (value < 0x1p-14F) return std::bit_cast<uint32_t>(value + 0.5F) & 0x7FF;
    return (magnitude - kRebias + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  }

  uint16_t bits_;
};

}  // namespace tapegrad
