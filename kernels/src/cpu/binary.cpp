// Arithmetic, comparisons and selection, in every dtype. These are plain loops, which the compiler
// vectorizes for each instruction set.

#include <cmath>

#include "cpu/cpu_backend.h"
#include "cpu/runs.h"

#define HWY_TARGET_INCLUDE "cpu/binary.cpp"
#include <hwy/foreach_target.h>

#include "cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

template <class T, class Result, class Formula>
HWY_INLINE void map_pairs(const Run& run, const Formula& formula) {
  const T* a = run.in<T>(0);
  const T* b = run.in<T>(1);
  auto* out = run.out<Result>();
  const int64_t length = run.length;
#pragma omp simd
  for (int64_t i = 0; i < length; ++i) out[i] = static_cast<Result>(formula(a[i], b[i]));
}

// A formula of `a` and `b` as a lambda that is compiled for the current instruction set.
#define OF_PAIRS(Result, formula) \
  map_pairs<T, Result>(run, [](T a, T b) HWY_ATTR { return formula; })  // NOLINT

template <class T>
struct Division {
  T quotient;
  T remainder;
};

/// Python's divmod, whose remainder has the sign of the divisor.
template <std::integral T>
HWY_INLINE Division<T> floored_division(T a, T b) {
  if (b == -1) return {static_cast<T>(0 - wrapping(a)), 0};  // Which could overflow.
  const T remainder = a % b;
  const bool overshoots = (remainder != 0) & ((remainder < 0) != (b < 0));
  return {static_cast<T>(a / b - overshoots), static_cast<T>(remainder + overshoots * b)};
}

HWY_INLINE Division<float> floored_division(double a, double b) {
  // Below this quotient, doubles hold its product with a float exactly, and fmod is not needed.
  constexpr double kLargestExact = 0x1p28;
  double quotient = std::floor(a / b);
  double remainder = a - quotient * b;
  if (!(std::abs(quotient) < kLargestExact) || std::isinf(b)) {
    remainder = std::fmod(a, b);
    if (b != 0) quotient = (a - remainder) / b;
    if (remainder != 0 && (remainder < 0) != (b < 0)) {
      remainder += b;
      quotient -= 1;
    }
  }
  return {static_cast<float>(quotient), static_cast<float>(remainder)};
}

/// exp(b * log(a)), in doubles, since floats would lose digits. Special cases go to std::pow.
void power_run(const Run& run) {
  constexpr hn::ScalableTag<double> kDoubles;
  constexpr hn::Half<decltype(kTag)> kHalf;
  const auto power = [&](auto a, auto b) HWY_ATTR {
    const auto exponent =
        hn::PromoteTo(kDoubles, b) * hn::Log(kDoubles, hn::PromoteTo(kDoubles, a));
    const auto bound = hn::Set(kDoubles, 200);
    return hn::DemoteTo(kHalf, hn::Exp(kDoubles, hn::Clamp(exponent, hn::Neg(bound), bound)));
  };
  for_each_vector(run.length, [&](Lanes at) HWY_ATTR {
    const Floats a = at.load(run.in(0), 1);
    const Floats b = at.load(run.in(1));
    Floats result = hn::Combine(kTag, power(hn::UpperHalf(kHalf, a), hn::UpperHalf(kHalf, b)),
                                power(hn::LowerHalf(kHalf, a), hn::LowerHalf(kHalf, b)));
    const auto usual = hn::And(a > splat(0), hn::And(hn::IsFinite(a), hn::IsFinite(b)));
    if (!hn::AllTrue(kTag, usual)) {
      std::array<float, kLanes> special{};
      for (int64_t i = 0; i < at.count; ++i)
        special[i] = std::pow(run.in(0)[at.index + i], run.in(1)[at.index + i]);
      result = hn::IfThenElse(usual, result, hn::LoadU(kTag, special.data()));
    }
    at.store(result, run.out());
  });
}

template <class T>
void combine_numbers(Binary op, const Run& run) {
  switch (op) {
    case Binary::kAdd: return OF_PAIRS(T, wrapping(a) + wrapping(b));
    case Binary::kSubtract: return OF_PAIRS(T, wrapping(a) - wrapping(b));
    case Binary::kMultiply: return OF_PAIRS(T, wrapping(a) * wrapping(b));
    case Binary::kMaximum: return OF_PAIRS(T, larger(a, b));
    case Binary::kMinimum: return OF_PAIRS(T, smaller(a, b));
    case Binary::kRemainder: return OF_PAIRS(T, floored_division(a, b).remainder);
    case Binary::kFloorDivide: return OF_PAIRS(T, floored_division(a, b).quotient);
    default: break;
  }
  if constexpr (std::is_same_v<T, float>) {
    if (op == Binary::kDivide) return OF_PAIRS(T, a / b);
    if (op == Binary::kLeakyRelu) return OF_PAIRS(T, a * (a > 0 ? 1 : b));
    power_run(run);
  }
}

template <class T>
void combine(Binary op, const Run& run) {
  if constexpr (std::is_same_v<T, uint8_t>) {
    if (op == Binary::kAdd || op == Binary::kMaximum) return OF_PAIRS(T, a | b);
    OF_PAIRS(T, a & b);
  } else {
    combine_numbers<T>(op, run);
  }
}

template <class T>
void compare(Comparison op, const Run& run) {
  switch (op) {
    case Comparison::kEqual: return OF_PAIRS(uint8_t, a == b);
    case Comparison::kNotEqual: return OF_PAIRS(uint8_t, a != b);
    case Comparison::kLess: return OF_PAIRS(uint8_t, a < b);
    case Comparison::kLessEqual: return OF_PAIRS(uint8_t, a <= b);
  }
}

#undef OF_PAIRS

template <class T>
void choose(const Run& run) {
  const auto* condition = run.in<uint8_t>(0);
  const T* a = run.in<T>(1);
  const T* b = run.in<T>(2);
  T* out = run.out<T>();
  const int64_t length = run.length;
#pragma omp simd
  for (int64_t i = 0; i < length; ++i) {
    const T first = a[i];
    const T second = b[i];
    out[i] = condition[i] != 0 ? first : second;
  }
}

void binary_run(Binary op, DType dtype, const Run& run) {
  visit_computed(dtype, [&]<class T>(T) { combine<T>(op, run); });
}

void compare_run(Comparison op, DType dtype, const Run& run) {
  visit_computed(dtype, [&]<class T>(T) { compare<T>(op, run); });
}

void where_run(DType dtype, const Run& run) {
  visit_computed(dtype, [&]<class T>(T) { choose<T>(run); });
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(binary_run);
HWY_EXPORT(compare_run);
HWY_EXPORT(where_run);

void CpuBackend::binary(Binary op, const Tensor& a, const Tensor& b, const Tensor& out) const {
  const DType dtype = widen(out.dtype());
  for_each_run({{a, dtype}, {b, dtype}}, {out, dtype}, [=](const Run& run) {
    HWY_DYNAMIC_DISPATCH(binary_run)(op, dtype, run);
  });
}

void CpuBackend::compare(Comparison op, const Tensor& a, const Tensor& b, const Tensor& out) const {
  const DType dtype = promote(a.dtype(), b.dtype());
  for_each_run({{a, dtype}, {b, dtype}}, {out, DType::kBool}, [=](const Run& run) {
    HWY_DYNAMIC_DISPATCH(compare_run)(op, dtype, run);
  });
}

void CpuBackend::where(const Tensor& condition, const Tensor& a, const Tensor& b,
                       const Tensor& out) const {
  const DType dtype = widen(out.dtype());
  for_each_run({{condition, DType::kBool}, {a, dtype}, {b, dtype}}, {out, dtype},
               [=](const Run& run) {
                 HWY_DYNAMIC_DISPATCH(where_run)
                 (dtype, run);
               });
}

}  // namespace tapegrad::kernels
#endif
