#include "tapegrad/ops/matmul.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/core/rounding.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/kernels/cached.h"
#include "tapegrad/kernels/integer_product.h"
#include "tapegrad/kernels/precision.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/views.h"

namespace tapegrad {
namespace {

using kernels::backend_of;
using kernels::converted;
using kernels::IntegerFormat;
using kernels::Lifetime;
using kernels::Unary;

constexpr int64_t kSlabElements = 1 << 16;

Tensor transposed(const Tensor& x) { return x.transpose(-1, -2); }

/// The shape of `a * b`: the broadcast batch axes, then rows and columns.
Shape product_shape(const Tensor& a, const Tensor& b) {
  if (a.rank() == 2 && b.rank() == 2) return {a.size(0), b.size(1)};
  return broadcast_shapes("matmul", a.shape().range(0, -2), b.shape().range(0, -2))
      .append(a.size(-2))
      .append(b.size(-1));
}

/// How a product treats its factors.
struct Factors {
  std::optional<IntegerFormat> rounding;
  Lifetime lifetime = Lifetime::kOneCall;
};

void multiply(const Tensor& a, const Tensor& b, const kernels::Epilogue& epilogue,
              const Tensor& out, Factors factors = {}) {
  const auto operand = [&](const Tensor& x) {
    if (out.rank() == 2 && kernels::has_blas_layout(x)) return x;
    const Shape shape = out.shape().with(-2, x.size(-2)).with(-1, x.size(-1));
    return (kernels::has_blas_layout(x) ? x : kernels::clone(x)).broadcast_to(shape);
  };
  if (factors.rounding) {
    kernels::integer_matmul(operand(a), operand(b), *factors.rounding, factors.lifetime, epilogue,
                            out);
  } else {
    backend_of(out).matmul(operand(a), operand(b), factors.lifetime, epilogue, out);
  }
  Op::count_flops(2 * out.numel() * a.size(-1));
}

Tensor product(const Tensor& a, const Tensor& b, const kernels::Epilogue& epilogue = {},
               Factors factors = {}) {
  Tensor out = Tensor::empty(product_shape(a, b), a.options());
  multiply(a, b, epilogue, out, factors);
  return out;
}

/// Adds `a * b` to a gradient: in place, unless batch axes have to be summed away, or it is
/// narrower.
void add_product(const Tensor& a, const Tensor& b, const GradSink& sink, Factors factors = {},
                 const Tensor& row_sums = {}) {
  const Shape shape = product_shape(a, b);
  if (shape.numel() != sink.shape().numel() ||
      (sink.dtype() != a.dtype() && sink.dtype() != widen(a.dtype()))) {
    return sink.add(product(a, b, {.row_sums = row_sums}, factors));
  }
  const auto [target, write] = sink.target();
  multiply(a, b, {.write = write, .row_sums = row_sums}, target.view(shape), factors);
}

/// Whether it is a transposed matrix, or a batch of them.
bool is_column_major(const Tensor& x) {
  return x.stride(-2) == 1 && x.stride(-1) > 1 && x.size(-2) > 1 && x.size(-1) > 1;
}

/// The same for an operand that may be transposed. Its gradient then is too, and so arrives
/// contiguous at the tensor that it is a view of.
void add_product_like(bool column_major, const Tensor& a, const Tensor& b, const GradSink& sink) {
  if (!column_major || !a.device().is_cpu()) return add_product(a, b, sink);
  sink.add(transposed(product(transposed(b), transposed(a))));
}

/// A factor in `dtype`. A copy keeps its layout.
Tensor as_factor(const Tensor& x, DType dtype) {
  return is_column_major(x) ? transposed(converted(transposed(x), dtype)) : converted(x, dtype);
}

/// A narrow matrix times a vector takes as long as it takes to read. So it is widened a slab at a
/// time, which stays in cache.
Tensor product_by_slabs(const Tensor& matrix, const Tensor& column) {
  const int axis = matrix.size(0) > 1 && !is_column_major(matrix) ? 0 : 1;
  const int64_t lines = divide_up(kSlabElements, matrix.size(1 - axis) + axis);
  const int64_t slabs = divide_up(matrix.size(axis), lines);
  const Tensor results = Tensor::empty({axis == 0 ? 1 : slabs, matrix.size(0), 1});
  parallel_for(matrix.size(axis), lines, [&](int64_t begin, int64_t end) {
    backend_of(results).matmul(
        as_factor(matrix.slice(axis, begin, end), DType::kFloat32),
        kernels::clone(axis == 0 ? column : column.slice(0, begin, end), DType::kFloat32),
        Lifetime::kOneCall, {},
        axis == 0 ? results.select(0, 0).slice(0, begin, end) : results.select(0, begin / lines));
  });
  Op::count_flops(2 * matrix.numel());
  return kernels::reduce(kernels::Reduction::kSum, results, {0}).select(0, 0);
}

struct LinearRounding {
  std::optional<IntegerFormat> forward;
  std::optional<IntegerFormat> backward;
};

/// It depends on the weight alone, never on the batch. A narrow layer, such as a head or an
/// adapter, has too few multiply-adds for each number to pay for rounding it.
LinearRounding rounding_for(const Tensor& weight, Phase phase) {
  constexpr int64_t kNarrowest = 128;
  if (!weight.device().is_cpu() || weight.dtype() != DType::kFloat32 ||
      std::min(weight.size(0), weight.size(1)) < kNarrowest) {
    return {};
  }
  Precision precision = PrecisionScope::current();
  if (precision == Precision::kAuto) precision = choose_precision(precision, Device(), phase);
  if (precision == Precision::kInt16) return {IntegerFormat::kInt16, IntegerFormat::kInt16};
  if (precision != Precision::kInt8) return {};
  return {phase == Phase::kTraining ? IntegerFormat::kInt16 : IntegerFormat::kRotatedInt8,
          IntegerFormat::kInt8};
}

/// Rotation needs rows that are contiguous.
Tensor rotatable(const Tensor& x) {
  return x.stride(1) == 1 && kernels::has_blas_layout(x) ? x : kernels::clone(x);
}

/// A weight or bias in the dtype of the product. A copy that lasts is kept until the next write.
Tensor converted_weight(const Tensor& weight, DType dtype, Lifetime lifetime) {
  if (weight.dtype() == dtype || lifetime == Lifetime::kOneCall || !weight.is_contiguous())
    return converted(weight, dtype);
  return kernels::cached_conversion(weight, dtype);
}

/// As [rows, last axis], without a copy if it already is a matrix.
Tensor as_matrix(const Tensor& x) { return x.rank() == 2 ? x : kernels::as_rows(x); }

}  // namespace

Variable matmul(const Variable& a, const Variable& b) {
  const DType dtype = checked_product_dtype("matmul", {a, b});
  require(a.rank() > 0 && b.rank() > 0, "matmul: cannot multiply {} by {}: one is a scalar",
          a.shape(), b.shape());
  const int64_t inner = b.size(b.rank() == 1 ? 0 : -2);
  require(a.size(-1) == inner, "matmul: cannot multiply {} by {}: inner sizes {} and {} differ",
          a.shape(), b.shape(), a.size(-1), inner);

  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, 1)), -1);
  if (a.rank() == 1) return matmul(transpose(b, -1, -2), a);
  // One large product beats a batch of small ones, unless it is so thin that a copy would cost
  // more.
  if (a.rank() > 2 && b.rank() == 2 && (b.size(1) > 1 || a.value().is_contiguous())) {
    const Variable rows = reshape(a, {a.shape().without(-1).numel(), inner});
    return reshape(matmul(rows, b), a.shape().with(-1, b.size(1)));
  }

  const Op op("matmul");
  if (is_narrow(a.dtype()) && a.device().is_cpu() && a.rank() == 2 && b.rank() == 2 &&
      b.size(1) == 1 && a.numel() > kSlabElements && !wants_grad({a, b})) {
    return record_constant(op, product_by_slabs(a.value(), b.value()), {a, b});
  }
  const Tensor left = as_factor(a.value(), dtype);
  const Tensor right = as_factor(b.value(), dtype);
  return record_op(op, product(left, right), {a, b},
                   [a = save_for(b, left), b = save_for(a, right),
                    layouts = std::array{is_column_major(left), is_column_major(right)}](
                       const Tensor& grad, GradSinks inputs) {
                     if (inputs[0]) add_product_like(layouts[0], grad, transposed(*b), inputs[0]);
                     if (inputs[1]) add_product_like(layouts[1], transposed(*a), grad, inputs[1]);
                   });
}

Variable bmm(const Variable& a, const Variable& b) {
  require(a.rank() == 3 && b.rank() == 3 && a.size(0) == b.size(0),
          "bmm: {} and {} are not batches of equally many matrices", a.shape(), b.shape());
  return matmul(a, b);
}

Variable outer(const Variable& a, const Variable& b) {
  require(a.rank() == 1 && b.rank() == 1, "outer: needs two vectors, got {} and {}", a.shape(),
          b.shape());
  return unsqueeze(a, 1) * b;
}

Variable linear(const Variable& x, const Variable& weight, const Variable& bias,
                Activation activation) {
  const Op op("linear");
  const DType dtype = checked_product_dtype("linear", {x, weight, bias});
  require(x.rank() > 0 && weight.rank() == 2 && x.size(-1) == weight.size(1),
          "linear: cannot apply a weight of {} to an input of {}", weight.shape(), x.shape());
  const Shape bias_shape = bias.defined() ? bias.shape() : Shape{weight.size(0)};
  require(bias_shape == Shape{weight.size(0)}, "linear: a bias of {} does not fit a weight of {}",
          bias_shape, weight.shape());

  // In training a weight is about to change, and the memory is needed for activations. On a GPU,
  // backward needs the copy anyway, and the optimizer keeps it up to date.
  const Lifetime lifetime = Tape::current() != nullptr && weight.device().is_cpu()
                                ? Lifetime::kOneCall
                                : Lifetime::kManyCalls;
  if (lifetime == Lifetime::kOneCall) weight.value().storage()->drop_cached_copies();
  const Tensor matrix = converted_weight(weight.value(), dtype, lifetime);
  const Tensor rows = as_matrix(converted(x.value(), dtype));
  const Tensor out = Tensor::empty({rows.size(0), weight.size(0)}, rows.options());
  const std::optional<Unary> kernel = kernel_of(activation);
  kernels::Epilogue epilogue{.activation = kernel};
  if (bias.defined())
    epilogue.bias = kernels::contiguous(converted_weight(bias.value(), dtype, lifetime));
  Tensor for_derivative;
  if (kernel && derivative_uses_output(*kernel)) {
    for_derivative = out;
  } else if (kernel && wants_grad({x, weight, bias})) {
    for_derivative = epilogue.pre_activation = Tensor::empty(out.shape(), out.options());
  }
  const LinearRounding rounding =
      rounding_for(matrix, Tape::current() != nullptr ? Phase::kTraining : Phase::kInference);
  const bool rotates = rounding.forward == IntegerFormat::kRotatedInt8;
  multiply(rotates ? rotatable(rows) : rows, transposed(rotates ? rotatable(matrix) : matrix),
           epilogue, out, {rounding.forward, lifetime});

  return record_op(
      op, out.view(x.shape().with(-1, weight.size(0))), {x, weight, bias},
      [kernel, factors = Factors{rounding.backward}, saved = Saved(for_derivative),
       rows = save_for(weight, rows),
       weight = save_for(x, matrix)](const Tensor& output_grad, GradSinks inputs) {
        const Tensor grad = as_matrix(kernel ? reuse_or_empty(output_grad) : output_grad);
        if (kernel)
          backend_of(grad).activation_backward(*kernel, *saved, as_matrix(output_grad), grad);
        // The bias's gradient is found on the way: by the kernel that wrote `grad`, or by the
        // weight's product.
        Tensor sums = kernels::find_column_sums(grad);
        Tensor for_product;
        if (inputs[1] && inputs[2] && !sums.defined())
          sums = for_product =
              Tensor::empty({grad.size(1)}, grad.options().with(widen(grad.dtype())));
        if (inputs[1]) add_product(transposed(grad), *rows, inputs[1], factors, for_product);
        inputs[2].add(sums.defined() ? sums : grad);
        if (inputs[0]) add_product(grad, *weight, inputs[0], factors);
      });
}

}  // namespace tapegrad
