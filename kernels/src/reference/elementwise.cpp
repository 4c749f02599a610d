#include <cmath>
#include <numbers>

#include "reference/reference_backend.h"
#include "reference/values.h"
#include "tapegrad/core/require.h"

namespace tapegrad::kernels {
namespace {

using reference::generate;
using reference::visit_widest;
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
  }
  fail<Error>("unknown unary kernel");
}

template <class T>
T evaluate(Binary op, T a, T b) {
  // Integers wrap around, which only unsigned arithmetic may do.
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  switch (op) {
    case Binary::kAdd: return static_cast<T>(static_cast<Wrapping>(a) + b);
    case Binary::kSubtract: return static_cast<T>(static_cast<Wrapping>(a) - b);
    case Binary::kMultiply: return static_cast<T>(static_cast<Wrapping>(a) * b);
    case Binary::kDivide: return a / b;
    case Binary::kPow: return static_cast<T>(std::pow(a, b));
    case Binary::kMaximum: return a > b || std::isnan(a) ? a : b;
    case Binary::kMinimum: return a < b || std::isnan(a) ? a : b;
  }
  fail<Error>("unknown binary kernel");
}

template <class T>
bool evaluate(Comparison op, T a, T b) {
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
  visit_widest(a, [&]<class T>(T) {
    const auto left = a.to_vector<T>();
    const auto right = b.to_vector<T>();
    generate(out, [&](int64_t i) { return evaluate(op, left[i], right[i]); });
  });
}

/// Caches of float16 and lists of ids are moved too often to pass through doubles.
void copy_unchanged(const Tensor& x, const Tensor& out) {
  const StridedRows<2> rows(out.shape(), {x.strides(), out.strides()});
  const int64_t from_step = rows.steps()[0];
  const int64_t to_step = rows.steps()[1];
  visit_dtype(out.dtype(), [&]<class T>(T) {
    const T* from = x.data<T>();
    T* to = out.mutable_data<T>();
    rows.for_each(0, out.numel(), [&](const auto& at, int64_t length) {
      if (from_step == 1 && to_step == 1) {
        std::copy_n(from + at[0], length, to + at[1]);
        return;
      }
      for (int64_t i = 0; i < length; ++i) to[at[1] + i * to_step] = from[at[0] + i * from_step];
    });
  });
}

}  // namespace

void ReferenceBackend::fill(double value, const Tensor& out) const {
  generate(out, [&](int64_t) { return value; });
}

void ReferenceBackend::copy(const Tensor& x, const Tensor& out) const {
  if (x.dtype() == out.dtype()) return copy_unchanged(x, out);
  visit_widest(x, [&]<class T>(T) {
    const auto values = x.to_vector<T>();
    generate(out, [&](int64_t i) { return values[i]; });
  });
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
  visit_widest(a, [&]<class T>(T) {
    const auto chosen = condition.to_vector<bool>();
    const auto left = a.to_vector<T>();
    const auto right = b.to_vector<T>();
    generate(out, [&](int64_t i) { return chosen[i] ? left[i] : right[i]; });
  });
}

void ReferenceBackend::dropout(const DropoutMask& mask, const Tensor& x, const Tensor& out) const {
  const auto values = x.to_vector<double>();
  generate(out, [&](int64_t i) { return values[i] * reference::dropout_factor(mask, i); });
}

}  // namespace tapegrad::kernels
