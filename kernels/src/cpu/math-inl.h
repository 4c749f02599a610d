// Transcendental functions on vectors. Highway's cover finite arguments in range; these add the
// rest of the line, because a NaN or an overflow must reach the loss to be noticed.

#if defined(TAPEGRAD_CPU_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_MATH_INL_H
#undef TAPEGRAD_CPU_MATH_INL_H
#else
#define TAPEGRAD_CPU_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include <cmath>
#include <numbers>

#include "cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

// Results below the smallest normal number become zero: denormals are slow wherever they go.
constexpr float kUnderflow = -87.3F;

HWY_INLINE Floats exp(Floats x) {
  constexpr float kOverflow = 89;
  const Floats y = hn::Exp(kTag, hn::Min(hn::Max(x, splat(kUnderflow)), splat(kOverflow)));
  return nan_or(x, hn::IfThenZeroElse(x < splat(kUnderflow), y));
}

/// exp in half the instructions, for an `x` that is below 88 or NaN, as in softmax and GELU. It is
/// 2^n * exp(r), with |r| <= ln(2) / 2, where Taylor's series to r^7 is exact to 1e-8.
HWY_INLINE Floats bounded_exp(Floats x) {
  // Adding 1.5 * 2^23 rounds to an integer, and leaves n + 127 in the lowest bits.
  const Floats rounder = splat(0x1.8p23F + 127);
  const Floats biased = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), rounder);
  const Floats n = biased - rounder;
  constexpr float kLn2High = 0x1.62ep-1F;  // So short that its product with n is exact.
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
  const Floats r = hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));

  // In pairs of terms, which need not wait for each other.
  const auto pair = [&](float low, float high)
                        HWY_ATTR { return hn::MulAdd(r, splat(high), splat(low)); };
  const Floats square = r * r;
  Floats series = hn::MulAdd(pair(1.0F / 720, 1.0F / 5040), square, pair(1.0F / 24, 1.0F / 120));
  series = hn::MulAdd(series, square, pair(1.0F / 2, 1.0F / 6));
  series = hn::MulAdd(series, square, r);
  const Floats power =
      hn::BitCast(kTag, hn::ShiftLeft<23>(hn::BitCast(hn::ScalableTag<uint32_t>(), biased)));
  return hn::IfThenZeroElse(x < splat(kUnderflow), (series + splat(1)) * power);
}

HWY_INLINE Floats log(Floats x) {
  Floats y = hn::IfThenElse(x < splat(kInfinity), hn::Log(kTag, x), x);
  y = hn::IfThenElse(x == splat(0), splat(-kInfinity), y);
  return hn::IfThenElse(x < splat(0), splat(std::numeric_limits<float>::quiet_NaN()), y);
}

HWY_INLINE Floats tanh(Floats x) { return nan_or(x, hn::Tanh(kTag, x)); }

HWY_INLINE Floats sigmoid(Floats x) { return splat(1) / (splat(1) + exp(hn::Neg(x))); }

HWY_INLINE Floats relu(Floats x) { return hn::IfThenZeroElse(x < splat(0), x); }

HWY_INLINE Floats softplus(Floats x) { return relu(x) + hn::Log1p(kTag, exp(hn::Neg(hn::Abs(x)))); }

HWY_INLINE Floats log1p(Floats x) {
  const Floats sum = x + splat(1);
  return hn::IfThenElse(hn::And(sum > splat(0), sum < splat(kInfinity)), hn::Log1p(kTag, x),
                        hn::IfThenElse(sum == splat(0), splat(-kInfinity), hn::Sqrt(sum)));
}

HWY_INLINE Floats sign(Floats x) {
  return hn::IfThenElseZero(x > splat(0), splat(1)) - hn::IfThenElseZero(x < splat(0), splat(1));
}

/// `result`, but `exact(x)` for the angles that are too large for Highway's sine and cosine.
HWY_INLINE Floats with_large_angles(Floats x, Floats result, float (*exact)(float)) {
  constexpr float kLargest = 30000;
  if (hn::AllTrue(kTag, hn::Abs(x) < splat(kLargest))) return result;
  std::array<float, kLanes> values;
  hn::StoreU(x, kTag, values.data());
  for (float& value : values) value = exact(value);
  return hn::IfThenElse(hn::Abs(x) < splat(kLargest), result, hn::LoadU(kTag, values.data()));
}

HWY_INLINE Floats sin(Floats x) { return with_large_angles(x, hn::Sin(kTag, x), sinf); }
HWY_INLINE Floats cos(Floats x) { return with_large_angles(x, hn::Cos(kTag, x), cosf); }

/// SiLU and both GELUs are `x * gate(x)`.
struct Gate {
  Floats value;
  Floats slope;
};

/// The normal distribution function, from formula 7.1.26 of Abramowitz and Stegun. Its error is
/// below 1e-7, and its one exponential also gives the density.
HWY_INLINE Gate normal_gate(Floats x) {
  constexpr float kSqrt2 = std::numbers::sqrt2_v<float>;
  const Floats t = splat(1) / hn::MulAdd(hn::Abs(x), splat(0.3275911F / kSqrt2), splat(1));
  Floats series = splat(1.061405429F / 2);
  series = hn::MulAdd(series, t, splat(-1.453152027F / 2));
  series = hn::MulAdd(series, t, splat(1.421413741F / 2));
  series = hn::MulAdd(series, t, splat(-0.284496736F / 2));
  series = hn::MulAdd(series, t, splat(0.254829592F / 2));
  const Floats bell = bounded_exp(x * x * splat(-0.5F));
  const Floats tail = series * t * bell;
  return {.value = hn::IfThenElse(x < splat(0), tail, splat(1) - tail),
          .slope = bell * splat(std::numbers::inv_sqrtpi_v<float> / kSqrt2)};
}

constexpr float kErfSlope = 2 * std::numbers::inv_sqrtpi_v<float>;

/// Near zero, where the normal distribution function would lose the digits, by Taylor's series.
HWY_INLINE Floats erf(Floats x) {
  const Floats square = x * x;
  Floats series = splat(-1.0F / 1320);
  for (const float term : {1.0F / 216, -1.0F / 42, 1.0F / 10, -1.0F / 3, 1.0F})
    series = hn::MulAdd(series, square, splat(term));
  const Floats below = normal_gate(x * splat(std::numbers::sqrt2_v<float>)).value;
  return hn::IfThenElse(square < splat(0.25F), series * x * splat(kErfSlope),
                        below + below - splat(1));
}

HWY_INLINE Gate sigmoid_gate(Floats x) {
  const Floats gate = sigmoid(x);
  return {.value = gate, .slope = gate * (splat(1) - gate)};
}

/// (1 + tanh(u)) / 2, computed as sigmoid(2u), for u = sqrt(2 / pi) * (x + 0.044715 x^3).
HWY_INLINE Gate tanh_gate(Floats x) {
  constexpr float kLinear = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  constexpr float kCubic = 0.044715F * kLinear;
  const Floats gate = sigmoid(x * hn::MulAdd(x * x, splat(kCubic), splat(kLinear)));
  return {.value = gate,
          .slope = gate * (splat(1) - gate) * hn::MulAdd(x * x, splat(3 * kCubic), splat(kLinear))};
}

/// A row's softmax denominator, as exp(peak) * sum.
struct Exponentials {
  float peak;
  float sum;

  float log_total() const { return peak + std::log(sum); }
  /// What turns the exponentials into probabilities.
  float normalizer() const { return sum == 0 ? 0 : 1 / sum; }
};

/// Writes exp(x - peak) to `out`, which may be `x`. A row that is empty or all -inf has sum zero.
HWY_INLINE Exponentials exponentiate(const float* x, int64_t length, float* out) {
  Floats peaks = splat(std::numeric_limits<float>::lowest());
  for_each_vector(length,
                  [&](Lanes at) HWY_ATTR { peaks = hn::Max(peaks, at.load(x, -kInfinity)); });
  const float peak = max_of(peaks);
  return {peak, sum_over(length, [&](Lanes at) HWY_ATTR {
            const Floats y = bounded_exp(at.load(x) - splat(peak));
            at.store(y, out);
            return y;
          })};
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
