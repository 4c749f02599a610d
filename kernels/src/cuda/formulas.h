#pragma once

// What the element-wise kernels compute. Each takes its operands in an array.

#include <numbers>

#include "cuda/arrays.h"
#include "tapegrad/kernels/arguments.h"

namespace tapegrad::kernels::cuda {

template <class T>
__device__ T sigmoid(T x) {
  return 1 / (1 + std::exp(-x));
}

/// SiLU and both GELUs are `x * gate(x)`.
template <class T>
struct Gate {
  T value;
  T slope;
};

template <class T>
__device__ Gate<T> gate_of(Unary op, T x) {
  if (op == Unary::kSilu) return {sigmoid(x), sigmoid(x) * sigmoid(-x)};
  constexpr T kSqrt2 = std::numbers::sqrt2_v<T>;
  constexpr T kInverseSqrtPi = std::numbers::inv_sqrtpi_v<T>;
  if (op == Unary::kGelu) {
    return {std::erfc(-x / kSqrt2) / 2, std::exp(-x * x / 2) * (kInverseSqrtPi / kSqrt2)};
  }
  constexpr T kLinear = 2 * kSqrt2 * kInverseSqrtPi;
  constexpr T kCubic = T(0.044715) * kLinear;
  const T gate = sigmoid(x * (kLinear + kCubic * x * x));
  return {gate, gate * (1 - gate) * (kLinear + 3 * kCubic * x * x)};
}

struct UnaryFormula {
  Unary op;

  template <class T>
  __device__ T operator()(const T* in) const {
    const T x = in[0];
    switch (op) {
      case Unary::kAbs: return std::fabs(x);
      case Unary::kExp: return std::exp(x);
      case Unary::kLog: return std::log(x);
      case Unary::kSqrt: return std::sqrt(x);
      case Unary::kRsqrt: return 1 / std::sqrt(x);
      case Unary::kTanh: return std::tanh(x);
      case Unary::kSigmoid: return sigmoid(x);
      case Unary::kSoftplus: return larger(x, T{0}) + std::log1p(std::exp(-std::fabs(x)));
      case Unary::kRelu: return x < 0 ? 0 : x;
      case Unary::kSin: return std::sin(x);
      case Unary::kCos: return std::cos(x);
      case Unary::kErf: return std::erf(x);
      case Unary::kLog1p: return std::log1p(x);
      case Unary::kFloor: return std::floor(x);
      case Unary::kRound: return std::rint(x);
      case Unary::kSign: return static_cast<T>((x > 0) - (x < 0));
      case Unary::kSquare: return x * x;
      case Unary::kCube: return x * x * x;
      case Unary::kSilu:
      case Unary::kGelu:
      case Unary::kGeluTanh: break;
    }
    return x * gate_of(op, x).value;
  }
};

struct UnaryGradientFormula {
  Unary op;

  template <class T>
  __device__ T operator()(const T* in) const {
    const T x = in[0];
    const T y = in[0];
    const T grad = in[1];
    switch (op) {
      case Unary::kAbs: return x == 0 ? 0 : grad * std::copysign(T{1}, x);
      case Unary::kExp: return grad * y;
      case Unary::kLog: return grad / x;
      case Unary::kSqrt: return grad / (y + y);
      case Unary::kRsqrt: return -grad * y * y * y / 2;
      case Unary::kTanh: return grad * (1 - y * y);
      case Unary::kSigmoid: return grad * y * (1 - y);
      case Unary::kSoftplus: return grad * sigmoid(x);
      case Unary::kRelu: return y <= 0 ? 0 : grad;
      case Unary::kSin: return grad * std::cos(x);
      case Unary::kCos: return -grad * std::sin(x);
      case Unary::kErf: return grad * 2 * std::numbers::inv_sqrtpi_v<T> * std::exp(-x * x);
      case Unary::kLog1p: return grad / (1 + x);
      case Unary::kSquare: return grad * (x + x);
      case Unary::kCube: return grad * 3 * x * x;
      case Unary::kFloor:
      case Unary::kRound:
      case Unary::kSign: return 0;
      case Unary::kSilu:
      case Unary::kGelu:
      case Unary::kGeluTanh: break;
    }
    const Gate<T> gate = gate_of(op, x);
    return grad * (gate.value + x * gate.slope);
  }
};

struct GateFormula {
  Unary op;

  template <class T>
  __device__ T operator()(const T* in) const {
    return UnaryFormula{op}(in)*in[1];
  }
};

struct GateGradientFormula {
  Unary op;

  template <class T>
  __device__ T operator()(const T* in) const {
    const T saved_and_grad[] = {derivative_uses_output(op) ? UnaryFormula{op}(in) : in[0],
                                in[2] * in[1]};
    return UnaryGradientFormula{op}(saved_and_grad);
  }
};

/// Python's `a % b` or `a // b`.
template <class T>
__device__ T divide_down(Binary op, T a, T b) {
  T remainder = 0;
  T quotient = 0;
  if constexpr (std::is_floating_point_v<T>) {
    remainder = std::fmod(a, b);
    quotient = b == 0 ? a / b : std::round((a - remainder) / b);
  } else if (b == -1) {  // Which could overflow.
    quotient = static_cast<T>(0 - static_cast<Wrapping<T>>(a));
  } else {
    remainder = a % b;
    quotient = a / b;
  }
  const bool overshoots = remainder != 0 && (remainder < 0) != (b < 0);
  if (op == Binary::kRemainder) return overshoots ? remainder + b : remainder;
  return overshoots ? quotient - 1 : quotient;
}

struct BinaryFormula {
  Binary op;

  template <class T>
  __device__ T operator()(const T* in) const {
    const T a = in[0];
    const T b = in[1];
    if constexpr (std::is_floating_point_v<T>) {  // Ops promote integers for these.
      if (op == Binary::kDivide) return a / b;
      if (op == Binary::kPow) return std::pow(a, b);
      if (op == Binary::kLeakyRelu) return a > 0 ? a : a * b;
    }
    if (op == Binary::kRemainder || op == Binary::kFloorDivide) return divide_down(op, a, b);
    if (op == Binary::kAdd) return static_cast<T>(static_cast<Wrapping<T>>(a) + b);
    if (op == Binary::kSubtract) return static_cast<T>(static_cast<Wrapping<T>>(a) - b);
    if (op == Binary::kMultiply) return static_cast<T>(static_cast<Wrapping<T>>(a) * b);
    return op == Binary::kMaximum ? larger(a, b) : smaller(a, b);
  }
};

struct ComparisonFormula {
  Comparison op;

  template <class T>
  __device__ bool operator()(const T* in) const {
    if (op == Comparison::kEqual) return in[0] == in[1];
    if (op == Comparison::kNotEqual) return in[0] != in[1];
    return op == Comparison::kLess ? in[0] < in[1] : in[0] <= in[1];
  }
};

struct WhereFormula {
  template <class T>
  __device__ T operator()(const T* in) const {
    return in[0] != 0 ? in[1] : in[2];
  }
};

struct CopyFormula {
  template <class T>
  __device__ T operator()(const T* in) const {
    return in[0];
  }
};

struct FillFormula {
  double value;

  template <class T>
  __device__ T operator()(const T* /*in*/) const {
    return static_cast<T>(value);
  }
};

}  // namespace tapegrad::kernels::cuda
