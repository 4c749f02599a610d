#include "tapegrad/ops/matmul.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/views.h"

namespace tapegrad {
namespace {

using kernels::backend_of;
using kernels::Lifetime;
using kernels::Unary;

Tensor transposed(const Tensor& x) { return x.transpose(-1, -2); }

/// The shape of `a * b`: the broadcast batch axes, then rows and columns.
Shape product_shape(const Tensor& a, const Tensor& b) {
  return broadcast_shapes("matmul", a.shape().range(0, -2), b.shape().range(0, -2))
      .append(a.size(-2))
      .append(b.size(-1));
}

void multiply(const Tensor& a, const Tensor& b, const kernels::Epilogue& epilogue,
              const Tensor& out, Lifetime lifetime = Lifetime::kOneCall) {
  const auto operand = [&](const Tensor& x) {
    const Shape shape = out.shape().with(-2, x.size(-2)).with(-1, x.size(-1));
    return (kernels::has_blas_layout(x) ? x : kernels::clone(x)).broadcast_to(shape);
  };
  backend_of(out).matmul(operand(a), operand(b), lifetime, epilogue, out);
  Op::count_flops(2 * out.numel() * a.size(-1));
}

Tensor product(const Tensor& a, const Tensor& b) {
  Tensor out = Tensor::empty(product_shape(a, b), a.options());
  multiply(a, b, {}, out);
  return out;
}

/// Adds `a * b` to a gradient: in place, unless batch axes have to be summed away.
void add_product(const Tensor& a, const Tensor& b, const GradSink& sink) {
  const Shape shape = product_shape(a, b);
  if (shape.numel() != sink.shape().numel()) return sink.add(product(a, b));
  const auto [target, write] = sink.target();
  multiply(a, b, {.write = write}, target.view(shape));
}

/// As [rows, last axis], without a copy if it already is a matrix.
Tensor as_matrix(const Tensor& x) { return x.rank() == 2 ? x : kernels::as_rows(x); }

std::optional<Unary> kernel_of(Activation activation) {
  switch (activation) {
    case Activation::kRelu: return Unary::kRelu;
    case Activation::kGelu: return Unary::kGelu;
    case Activation::kGeluTanh: return Unary::kGeluTanh;
    case Activation::kTanh: return Unary::kTanh;
    case Activation::kNone: break;
  }
  return std::nullopt;
}

}  // namespace

Variable matmul(const Variable& a, const Variable& b) {
  require_same_floats("matmul", {a, b});
  require(a.rank() > 0 && b.rank() > 0, "matmul: cannot multiply {} by {}: one is a scalar",
          a.shape(), b.shape());
  const int64_t inner = b.size(b.rank() == 1 ? 0 : -2);
  require(a.size(-1) == inner, "matmul: cannot multiply {} by {}: inner sizes {} and {} differ",
          a.shape(), b.shape(), a.size(-1), inner);

  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, 1)), -1);
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, 0), b), -2);
  if (a.rank() > 2 && b.rank() == 2) {  // One large product beats a batch of small ones.
    const Variable rows = reshape(a, {a.shape().without(-1).numel(), inner});
    return reshape(matmul(rows, b), a.shape().with(-1, b.size(1)));
  }

  const Op op("matmul");
  return record_op(op, product(a.value(), b.value()), {a, b},
                   [a = save_for(b, a.value()), b = save_for(a, b.value())](const Tensor& grad,
                                                                            GradSinks inputs) {
                     if (inputs[0]) add_product(grad, transposed(*b), inputs[0]);
                     if (inputs[1]) add_product(transposed(*a), grad, inputs[1]);
                   });
}

Variable linear(const Variable& x, const Variable& weight, const Variable& bias,
                Activation activation) {
  const Op op("linear");
  require_same_floats("linear", {x, weight, bias});
  require(x.rank() > 0 && weight.rank() == 2 && x.size(-1) == weight.size(1),
          "linear: cannot apply a weight of {} to an input of {}", weight.shape(), x.shape());
  const Shape bias_shape = bias.defined() ? bias.shape() : Shape{weight.size(0)};
  require(bias_shape == Shape{weight.size(0)}, "linear: a bias of {} does not fit a weight of {}",
          bias_shape, weight.shape());

  const Tensor rows = as_matrix(x.value());
  const Tensor out = Tensor::empty({rows.size(0), weight.size(0)}, x.options());
  const std::optional<Unary> kernel = kernel_of(activation);
  kernels::Epilogue epilogue{.activation = kernel};
  if (bias.defined()) epilogue.bias = kernels::contiguous(bias.value());
  Tensor for_derivative;
  if (kernel && derivative_uses_output(*kernel)) {
    for_derivative = out;
  } else if (kernel && wants_grad({x, weight, bias})) {
    for_derivative = epilogue.pre_activation = Tensor::empty(out.shape(), out.options());
  }
  // In training a weight is about to change, and the memory is needed for activations.
  const bool training = Tape::current() != nullptr;
  if (training) weight.value().storage()->drop_arranged_copies();
  multiply(rows, transposed(weight.value()), epilogue, out,
           training ? Lifetime::kOneCall : Lifetime::kManyCalls);

  return record_op(
      op, out.view(x.shape().with(-1, weight.size(0))), {x, weight, bias},
      [kernel, saved = Saved(for_derivative), rows = save_for(weight, rows),
       weight = save_for(x, weight.value())](const Tensor& output_grad, GradSinks inputs) {
        Tensor grad = kernel ? reuse_or_empty(output_grad) : output_grad;
        if (kernel) {
          backend_of(grad).unary_backward(*kernel, saved->view(grad.shape()), output_grad, grad);
        }
        grad = as_matrix(grad);
        inputs[2].add(grad);
        if (inputs[1]) add_product(transposed(grad), *rows, inputs[1]);
        if (inputs[0]) add_product(grad, *weight, inputs[0]);
      });
}

}  // namespace tapegrad
