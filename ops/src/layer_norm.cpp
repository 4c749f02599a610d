#include "tapegrad/ops/layer_norm.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {

using kernels::as_rows;
using kernels::backend_of;

Variable layer_norm(Variable x, const Variable& weight, const Variable& bias,
                    const LayerNormOptions& options) {
  const Op op("layer_norm");
  const Variable& residual = options.residual;
  require_same_floats("layer_norm", {x, residual, weight, bias});
  require(x.rank() > 0 && x.size(-1) > 0, "layer_norm: there is nothing to normalise in {}",
          x.shape());
  const Shape residual_shape = residual.defined() ? residual.shape() : x.shape();
  require(residual_shape == x.shape(), "layer_norm: a residual of {} does not fit an input of {}",
          residual_shape, x.shape());
  if (kernel_dtype(x) != x.dtype()) x = widened(std::move(x));
  const TensorOptions wide = x.options().with(widen(x.dtype()));
  const Shape width{x.size(-1)};
  const auto affine = [&](const Variable& given, double identity) {
    if (!given.defined()) return full(width, identity, wide);
    require(given.shape() == width,
            "layer_norm: a weight or bias of {} does not fit an input of {}", given.shape(),
            x.shape());
    return kernels::contiguous(kernels::converted(given.value(), wide.dtype));
  };
  const Tensor normalized = reuse_or_empty(x);
  const kernels::LayerNorm norm{
      .x = as_rows(x.value()),
      .residual =
          residual.defined() ? as_rows(kernels::converted(residual.value(), x.dtype())) : Tensor(),
      .dropout = checked_dropout("layer_norm", options.dropout),
      .weight = affine(weight, 1),
      .bias = affine(bias, 0),
      .epsilon = options.epsilon};

  Tensor out = normalized;
  kernels::LayerNormState state;
  if (wants_grad({x, residual, weight, bias})) {
    out = Tensor::empty(x.shape(), x.options());
    state = {.normalized = as_rows(normalized),
             .inverse_std = Tensor::empty({norm.x.size(0)}, wide)};
  }
  backend_of(out).layer_norm(norm, as_rows(out), state);

  // With a bias, or from rounded values, separate kernels would not give the same bits.
  std::shared_ptr<const Storage::Recipe> recipe;
  if (state.normalized.defined() && !bias.defined() && !is_narrow(out.dtype())) {
    recipe = offer_recipe(out, [normalized, weight = Saved(norm.weight)] {
      return kernels::binary(kernels::Binary::kMultiply, normalized, *weight);
    });
  }

  return record_op(op, out, {std::move(x), residual, weight, bias},
                   [state, recipe, mask = norm.dropout, weight = Saved(norm.weight)](
                       const Tensor& grad, GradSinks inputs) {
                     const Tensor sum_grad = reuse_or_empty(grad);
                     const Tensor x_grad =
                         mask.active() ? Tensor::empty(grad.shape(), grad.options()) : sum_grad;
                     const kernels::LayerNormGradients grads{
                         .residual = as_rows(sum_grad),
                         .x = as_rows(x_grad),
                         .weight = Tensor::empty(weight->shape(), weight->options()),
                         .bias = Tensor::empty(weight->shape(), weight->options())};
                     backend_of(grad).layer_norm_backward(state, *weight, mask, as_rows(grad),
                                                          grads);
                     inputs[0].add(x_grad);
                     inputs[1].add(sum_grad);
                     inputs[2].add(grads.weight);
                     inputs[3].add(grads.bias);
                   });
}

}  // namespace tapegrad
