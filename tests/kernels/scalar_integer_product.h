#pragma once

// The definition of the integer formats, one number at a time. The tuned kernels must equal it.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tapegrad/kernels/integer_product.h"

namespace tapegrad::testing {

struct RoundedLine {
  std::vector<int64_t> numbers;
  float unit;
};

inline RoundedLine round_line(std::vector<float> x, kernels::IntegerFormat format) {
  const bool rotates = format == kernels::IntegerFormat::kRotatedInt8;
  if (rotates) x.resize((x.size() + 63) / 64 * 64);
  for (size_t distance = 1; rotates && distance < 64; distance *= 2) {
    for (size_t i = 0; i < x.size(); ++i) {
      if ((i & distance) == 0)
        std::tie(x[i], x[i + distance]) = std::pair(x[i] + x[i + distance], x[i] - x[i + distance]);
    }
  }
  float peak = 1e-33F;
  for (const float value : x) {
    if (!std::isfinite(value)) return {std::vector<int64_t>(x.size()), NAN};
    peak = std::max(peak, std::abs(value));
  }

  float scale = 127 / peak;
  if (format == kernels::IntegerFormat::kInt16) {
    const float coarse = 1023 / peak;
    int64_t squares = 0;
    for (const float value : x) squares += std::lrint(value * coarse) * std::lrint(value * coarse);
    scale = coarse * std::min(32.0F, 46300 / (std::sqrt(static_cast<float>(squares)) + 17));
  }
  RoundedLine line{.unit = (rotates ? 0.125F : 1) / scale};
  for (const float value : x) line.numbers.push_back(std::lrint(value * scale));
  return line;
}

/// Fails the test if a sum leaves the range of int32.
inline float dot_product(const RoundedLine& a, const RoundedLine& b) {
  int64_t sum = 0;
  int64_t largest = 0;
  for (size_t k = 0; k < a.numbers.size(); ++k) {
    sum += a.numbers[k] * b.numbers[k];
    largest += std::abs(a.numbers[k] * b.numbers[k]);
  }
  EXPECT_LE(largest, INT32_MAX);
  return static_cast<float>(sum) * b.unit * a.unit;
}

/// Row-major.
inline std::vector<float> scalar_integer_product(const Tensor& a, const Tensor& b,
                                                 kernels::IntegerFormat format) {
  const int64_t inner = a.size(1);
  const int64_t blocks = std::max<int64_t>((inner + 1023) / 1024, 1);
  const int64_t length = ((inner + blocks - 1) / blocks + 63) / 64 * 64;
  std::vector<float> out(a.size(0) * b.size(1));
  for (int64_t first = 0; first < inner; first += length) {
    const auto round_rows = [&](const Tensor& x) {
      std::vector<RoundedLine> lines;
      for (int64_t i = 0; i < x.size(0); ++i) {
        const Tensor line = x.select(0, i).slice(0, first, std::min(first + length, inner));
        lines.push_back(round_line(line.to_vector<float>(), format));
      }
      return lines;
    };
    const std::vector<RoundedLine> columns = round_rows(b.transpose(0, 1));
    auto result = out.begin();
    for (const RoundedLine& row : round_rows(a)) {
      for (const RoundedLine& column : columns) *result++ += dot_product(row, column);
    }
  }
  return out;
}

}  // namespace tapegrad::testing
