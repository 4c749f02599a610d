#include "tapegrad/optim/clip.h"

#include <unordered_set>

#include "by_kind.h"
#include "tapegrad/core/instrument.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::optim {
namespace {

using kernels::backend_of;
using kernels::Binary;

Tensor joint_norm(const std::vector<Gradient*>& grads) {
  std::vector<kernels::Scaled> tensors;
  tensors.reserve(grads.size());
  for (const Gradient* grad : grads) {
    if (is_narrow(grad->values().dtype())) {
      tensors.push_back({kernels::clone(grad->scaled_values(), DType::kFloat32)});
    } else {
      tensors.push_back({kernels::contiguous(grad->values()), grad->pending_scale()});
    }
  }
  const Tensor norm =
      zeros({}, {DType::kFloat64, tensors.empty() ? Device() : tensors[0].values.device()});
  for (const auto& alike : by_kind(std::span(tensors), &kernels::Scaled::values)) {
    const Tensor squares = Tensor::empty({}, {DType::kFloat64, alike[0].values.device()});
    backend_of(alike[0].values).squared_norm(alike, squares);
    kernels::add_into(squares.to(norm.device()), norm);
  }
  backend_of(norm).unary(kernels::Unary::kSqrt, norm, norm);
  return norm;
}

/// `max_norm / norm` where that is below 1, and otherwise 1: also for a NaN, which must not spread
/// to the other gradients.
Tensor clip_factor(const Tensor& norm, double max_norm) {
  const auto number = [&](double value) { return full({}, value, norm.options()); };
  const Tensor one = number(1);
  const Tensor factor = kernels::binary(Binary::kDivide, number(max_norm),
                                        kernels::binary(Binary::kAdd, norm, number(1e-6)));
  const Tensor shrinks = Tensor::empty({}, norm.options().with(DType::kBool));
  backend_of(factor).compare(kernels::Comparison::kLess, factor, one, shrinks);
  backend_of(factor).where(shrinks, factor, one, factor);
  return factor;
}

}  // namespace

Tensor clip_grad_norm_(const std::vector<Variable>& parameters, double max_norm) {
  require(max_norm >= 0, "clip_grad_norm_: max_norm must not be negative, got {}", max_norm);
  const OriginScope origin("", Pass::kUpdate);
  const Op op("clip_grad_norm");
  std::vector<Gradient*> grads;
  std::unordered_set<const void*> seen;
  for (const Variable& parameter : parameters) {
    if (parameter.grad().defined() && seen.insert(parameter.identity()).second)
      grads.push_back(&parameter.grad());
  }

  const Tensor norm = joint_norm(grads);
  const Tensor factor = clip_factor(norm, max_norm);
  if (factor.device().is_cpu() && factor.item() == 1) return norm;
  Tensor converted;  // Shared by gradients of one kind.
  for (Gradient* grad : grads) {
    const TensorOptions kind = grad->values().options();
    if (!converted.defined() || converted.options() != kind)
      converted = kernels::converted(factor, kind.dtype).to(kind.device);
    grad->scale_by(converted);
  }
  return norm;
}

}  // namespace tapegrad::optim
