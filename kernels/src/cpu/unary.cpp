// Element-wise functions of floats, and their derivatives.

#include "cpu/cpu_backend.h"
#include "cpu/runs.h"
#include "cpu/tasks.h"
#include "tapegrad/core/threads.h"

#define HWY_TARGET_INCLUDE "cpu/unary.cpp"
#include <hwy/foreach_target.h>

#include "cpu/dropout-inl.h"
#include "cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

template <class Function>
HWY_INLINE void map_one(const Run run, const Function& function) {
  for_each_vector(run.length,
                  [&](Lanes at) HWY_ATTR { at.store(function(at.load(run.in(0))), run.out()); });
}

template <class Function>
HWY_INLINE void map_two(const Run run, const Function& function) {
  for_each_vector(run.length, [&](Lanes at) HWY_ATTR {
    at.store(function(at.load(run.in(0)), at.load(run.in(1))), run.out());
  });
}

// A formula as a lambda that is compiled for the current instruction set.
#define OF_ONE(x, formula) map_one(run, [](Floats x) HWY_ATTR { return formula; })  // NOLINT
#define OF_TWO(a, b, formula) \
  map_two(run, [](Floats a, Floats b) HWY_ATTR { return formula; })  // NOLINT

void unary_run(Unary op, const Run& run) {
  switch (op) {
    case Unary::kAbs: return OF_ONE(x, hn::Abs(x));
    case Unary::kExp: return OF_ONE(x, exp(x));
    case Unary::kLog: return OF_ONE(x, log(x));
    case Unary::kSqrt: return OF_ONE(x, hn::Sqrt(x));
    case Unary::kRsqrt: return OF_ONE(x, splat(1) / hn::Sqrt(x));
    case Unary::kTanh: return OF_ONE(x, tanh(x));
    case Unary::kSigmoid: return OF_ONE(x, sigmoid(x));
    case Unary::kSoftplus: return OF_ONE(x, softplus(x));
    case Unary::kRelu: return OF_ONE(x, relu(x));
    case Unary::kGelu: return OF_ONE(x, x * normal_gate(x).value);
    case Unary::kGeluTanh: return OF_ONE(x, x * tanh_gate(x).value);
    case Unary::kSilu: return OF_ONE(x, x * sigmoid(x));
    case Unary::kSin: return OF_ONE(x, sin(x));
    case Unary::kCos: return OF_ONE(x, cos(x));
    case Unary::kErf: return OF_ONE(x, erf(x));
    case Unary::kLog1p: return OF_ONE(x, log1p(x));
    case Unary::kFloor: return OF_ONE(x, hn::Floor(x));
    case Unary::kRound: return OF_ONE(x, hn::Round(x));
    case Unary::kSign: return OF_ONE(x, sign(x));
    case Unary::kSquare: return OF_ONE(x, x * x);
    case Unary::kCube: return OF_ONE(x, x * x * x);
  }
}

HWY_INLINE Floats gated_slope(Floats x, Gate gate) { return hn::MulAdd(x, gate.slope, gate.value); }

void unary_backward_run(Unary op, const Run& run) {
  switch (op) {
    case Unary::kAbs:
      return OF_TWO(x, g, hn::IfThenZeroElse(x == splat(0), g * hn::CopySign(splat(1), x)));
    case Unary::kExp: return OF_TWO(y, g, g * y);
    case Unary::kLog: return OF_TWO(x, g, g / x);
    case Unary::kSqrt: return OF_TWO(y, g, g / (y + y));
    case Unary::kRsqrt: return OF_TWO(y, g, g * splat(-0.5F) * y * y * y);
    case Unary::kTanh: return OF_TWO(y, g, g * hn::NegMulAdd(y, y, splat(1)));
    case Unary::kSigmoid: return OF_TWO(y, g, g * y * (splat(1) - y));
    case Unary::kSoftplus: return OF_TWO(x, g, g * sigmoid(x));
    case Unary::kRelu: return OF_TWO(y, g, hn::IfThenZeroElse(y <= splat(0), g));
    case Unary::kGelu: return OF_TWO(x, g, g * gated_slope(x, normal_gate(x)));
    case Unary::kGeluTanh: return OF_TWO(x, g, g * gated_slope(x, tanh_gate(x)));
    case Unary::kSilu: return OF_TWO(x, g, g * gated_slope(x, sigmoid_gate(x)));
    case Unary::kSin: return OF_TWO(x, g, g * cos(x));
    case Unary::kCos: return OF_TWO(x, g, hn::Neg(g) * sin(x));
    case Unary::kErf: return OF_TWO(x, g, g * splat(kErfSlope) * bounded_exp(hn::Neg(x * x)));
    case Unary::kLog1p: return OF_TWO(x, g, g / (x + splat(1)));
    case Unary::kSquare: return OF_TWO(x, g, g * (x + x));
    case Unary::kCube: return OF_TWO(x, g, g * splat(3) * x * x);
    case Unary::kFloor:
    case Unary::kRound:
    case Unary::kSign: std::fill_n(run.out(), run.length, 0.0F);
  }
}

void gate_run(Unary op, const Run& run) {
  unary_run(op, run);
  map_two({{run.output, run.inputs[1]}, run.output, run.length},
          [](Floats a, Floats b) HWY_ATTR { return a * b; });
}

void gate_backward_run(Unary op, const Run& run) {
  const auto [x, y, grad] = run.inputs;
  if (derivative_uses_output(op)) unary_run(op, run);
  unary_backward_run(op,
                     {{derivative_uses_output(op) ? run.output : x, grad}, run.output, run.length});
  map_two({{run.output, y}, run.output, run.length},
          [](Floats a, Floats b) HWY_ATTR { return a * b; });
}

#undef OF_ONE
#undef OF_TWO

void dropout_range(const DropoutMask& mask, int64_t begin, int64_t end, const float* x,
                   float* out) {
  for_each_dropout_vector(mask, begin, end - begin, [&](Lanes at, Floats factors) HWY_ATTR {
    at.store(at.load(x + begin) * factors, out + begin);
  });
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::kernels {

HWY_EXPORT(unary_run);
HWY_EXPORT(unary_backward_run);
HWY_EXPORT(gate_run);
HWY_EXPORT(gate_backward_run);
HWY_EXPORT(dropout_range);

void apply_unary(Unary op, const Run& run) { HWY_DYNAMIC_DISPATCH(unary_run)(op, run); }

void CpuBackend::unary(Unary op, const Tensor& x, const Tensor& out) const {
  for_each_run({x}, out, [&](const Run& run) { apply_unary(op, run); });
}

void CpuBackend::unary_backward(Unary op, const Tensor& saved, const Tensor& grad,
                                const Tensor& out) const {
  for_each_run({saved, grad}, out, [&](const Run& run) {
    HWY_DYNAMIC_DISPATCH(unary_backward_run)(op, run);
  });
}

void CpuBackend::gate(Unary op, const Tensor& x, const Tensor& y, const Tensor& out) const {
  for_each_run({x, y}, out, [&](const Run& run) { HWY_DYNAMIC_DISPATCH(gate_run)(op, run); });
}

void CpuBackend::gate_backward(Unary op, const Tensor& x, const Tensor& y, const Tensor& grad,
                               const Tensor& out) const {
  for_each_run({x, y, grad}, out, [&](const Run& run) {
    HWY_DYNAMIC_DISPATCH(gate_backward_run)(op, run);
  });
}

void CpuBackend::dropout(const DropoutMask& mask, const Tensor& x, const Tensor& out) const {
  auto* result = out.mutable_data<float>();
  parallel_for(x.numel(), kGrain, [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(dropout_range)(mask, begin, end, x.data<float>(), result);
  });
}

}  // namespace tapegrad::kernels
#endif
