#include <cmath>
#include <numbers>

#include "reference/reference_backend.h"
#include "reference/values.h"
#include "tapegrad/core/require.h"

namespace tapegrad::kernels {
namespace {

using reference::generate;
using std::numbers::pi;
using std::numbers::sqrt2;

constexpr double kGeluCubic = 0.044715;

double gelu_tanh_term(double x) {
  return std::tanh(std::sqrt(2 / pi) * (x + kGeluCubic * x * x * x));
}

double evaluate(Unary op, double x) {
  switch (op) {
    case Unary::kAbs: return std::abs(x);
    case Unary::kExp: return std::exp(x);
    case Unary::kLog: return std::log(x);
    case Unary::kSqrt: return std::sqrt(x);
    case Unary::kRsqrt: return 1 / std::sqrt(x);
    case Unary::kTanh: return std::tanh(x);
    case Unary::kSigmoid: return 1 / (1 + std::exp(-x));
    case Unary::kSoftplus: return x > 40 ? x : std::log1p(std::exp(x));
    case Unary::kRelu: return x < 0 ? 0 : x;
    case Unary::kGelu: return x / 2 * std::erfc(-x / sqrt2);
    case Unary::kGeluTanh: return x / 2 * (1 + gelu_tanh_term(x));
    case Unary::kSilu: return x / (1 + std::exp(-x));
    case Unary::kSin: return std::sin(x);
    case Unary::kCos: return std::cos(x);
    case Unary::kErf: return std::erf(x);
    case Unary::kLog1p: return std::log1p(x);
    case Unary::kFloor: return std::floor(x);
    case Unary::kRound: return std::nearbyint(x);
    case Unary::kSign: return x > 0 ? 1 : x < 0 ? -1 : 0;
    case Unary::kSquare: return std::pow(x, 2);
    case Unary::kCube: return std::pow(x, 3);
  }
  fail<Error>("unknown unary kernel");
}

double chain_rule(Unary op, double saved, double grad) {
  const double x = saved;
  const double y = saved;
  switch (op) {
    case Unary::kAbs: return x == 0 ? 0 : grad * std::copysign(1.0, x);
    case Unary::kExp: return grad * y;
    case Unary::kLog: return grad / x;
    case Unary::kSqrt: return grad / (2 * y);
    case Unary::kRsqrt: return -grad * y * y * y / 2;
    case Unary::kTanh: return grad * (1 - y * y);
    case Unary::kSigmoid: return grad * y * (1 - y);
    case Unary::kSoftplus: return grad / (1 + std::exp(-x));
    case Unary::kRelu: return y <= 0 ? 0 : grad;
    case Unary::kGelu:
      return grad * (std::erfc(-x / sqrt2) / 2 + x * std::exp(-x * x / 2) / std::sqrt(2 * pi));
    case Unary::kGeluTanh: {
      const double t = gelu_tanh_term(x);
      return grad / 2 *
             (1 + t + x * (1 - t * t) * std::sqrt(2 / pi) * (1 + 3 * kGeluCubic * x * x));
    }
    case Unary::kSilu: return grad * (1 + x / (1 + std::exp(x))) / (1 + std::exp(-x));
    case Unary::kSin: return grad * std::cos(x);
    case Unary::kCos: return -grad * std::sin(x);
    case Unary::kErf: return grad * 2 / std::sqrt(pi) * std::exp(-x * x);
    case Unary::kLog1p: return grad / (1 + x);
    case Unary::kSquare: return grad * 2 * x;
    case Unary::kCube: return grad * 3 * std::pow(x, 2);
    case Unary::kFloor:
    case Unary::kRound:
    case Unary::kSign: return 0;
  }
  fail<Error>("unknown unary kernel");
}

double evaluate(Binary op, double a, double b) {
  const auto is_off_by_one = [&] { return std::fmod(a, b) * std::copysign(1.0, b) < 0; };
  switch (op) {
    case Binary::kAdd: return a + b;
    case Binary::kSubtract: return a - b;
    case Binary::kMultiply: return a * b;
    case Binary::kMaximum: return a > b || std::isnan(a) ? a : b;
    case Binary::kMinimum: return a < b || std::isnan(a) ? a : b;
    case Binary::kRemainder: return std::fmod(a, b) + (is_off_by_one() ? b : 0);
    case Binary::kFloorDivide:
      return b == 0 ? a / b : std::round((a - std::fmod(a, b)) / b) - (is_off_by_one() ? 1 : 0);
    case Binary::kDivide: return a / b;
    case Binary::kPow: return std::pow(a, b);
    case Binary::kLeakyRelu: return a > 0 ? a : a * b;
  }
  fail<Error>("unknown binary kernel");
}

bool evaluate(Comparison op, double a, double b) {
  switch (op) {
    case Comparison::kEqual: return a == b;
    case Comparison::kNotEqual: return a != b;
    case Comparison::kLess: return a < b;
    case Comparison::kLessEqual: return a <= b;
  }
  fail<Error>("unknown comparison kernel");
}

template <class Op>
void combine(Op op, const Tensor& a, const Tensor& b, const Tensor& out) {
  const auto left = a.to_vector<double>();
  const auto right = b.to_vector<double>();
  generate(out, [&](int64_t i) { return evaluate(op, left[i], right[i]); });
}

}  // namespace

void ReferenceBackend::fill(double value, const Tensor& out) const {
  generate(out, [&](int64_t) { return value; });
}

void ReferenceBackend::copy(const Tensor& x, const Tensor& out) const {
  const auto values = x.to_vector<double>();
  generate(out, [&](int64_t i) { return values[i]; });
}

void ReferenceBackend::unary(Unary op, const Tensor& x, const Tensor& out) const {
  const auto values = x.to_vector<double>();
  generate(out, [&](int64_t i) { return evaluate(op, values[i]); });
}

void ReferenceBackend::unary_backward(Unary op, const Tensor& saved, const Tensor& grad,
                                      const Tensor& out) const {
  const auto values = saved.to_vector<double>();
  const auto grads = grad.to_vector<double>();
  generate(out, [&](int64_t i) { return chain_rule(op, values[i], grads[i]); });
}

void ReferenceBackend::gate(Unary op, const Tensor& x, const Tensor& y, const Tensor& out) const {
  const auto inputs = x.to_vector<double>();
  const auto factors = y.to_vector<double>();
  generate(out, [&](int64_t i) { return evaluate(op, inputs[i]) * factors[i]; });
}

void ReferenceBackend::gate_backward(Unary op, const Tensor& x, const Tensor& y, const Tensor& grad,
                                     const Tensor& out) const {
  const auto inputs = x.to_vector<double>();
  const auto factors = y.to_vector<double>();
  const auto grads = grad.to_vector<double>();
  generate(out, [&](int64_t i) {
    const double saved = derivative_uses_output(op) ? evaluate(op, inputs[i]) : inputs[i];
    return chain_rule(op, saved, grads[i] * factors[i]);
  });
}

void ReferenceBackend::binary(Binary op, const Tensor& a, const Tensor& b,
                              const Tensor& out) const {
  combine(op, a, b, out);
}

void ReferenceBackend::compare(Comparison op, const Tensor& a, const Tensor& b,
                               const Tensor& out) const {
  combine(op, a, b, out);
}

void ReferenceBackend::where(const Tensor& condition, const Tensor& a, const Tensor& b,
                             const Tensor& out) const {
  const auto chosen = condition.to_vector<bool>();
  const auto left = a.to_vector<double>();
  const auto right = b.to_vector<double>();
  generate(out, [&](int64_t i) { return chosen[i] ? left[i] : right[i]; });
}

void ReferenceBackend::dropout(const DropoutMask& mask, const Tensor& x, const Tensor& out) const {
  const auto values = x.to_vector<double>();
  generate(out, [&](int64_t i) { return values[i] * reference::dropout_factor(mask, i); });
}

}  // namespace tapegrad::kernels
