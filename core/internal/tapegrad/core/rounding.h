#pragma once

#include <cstdint>

namespace tapegrad {

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t unit) { return divide_up(a, unit) * unit; }

}  // namespace tapegrad
