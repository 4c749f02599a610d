#include "tapegrad/ops/comparison.h"

#include <limits>

#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/unary.h"

namespace tapegrad {
namespace {

using kernels::Comparison;

Variable compare(const char* name, Comparison kernel, const Operand& left, const Operand& right) {
  const auto [a, b, dtype] = Operand::promote(left, right);
  const Op op(name);
  const Shape shape = broadcast_shapes(name, a.shape(), b.shape());
  const Tensor x = a.value().broadcast_to(shape);
  const Tensor y = b.value().broadcast_to(shape);
  const Tensor out = kernels::empty_like({&x, &y}, DType::kBool);
  kernels::backend_of(a.options().with(dtype)).compare(kernel, x, y, out);
  return record_constant(op, out, {a, b});
}

}  // namespace

Variable eq(const Operand& a, const Operand& b) { return compare("eq", Comparison::kEqual, a, b); }
Variable ne(const Operand& a, const Operand& b) {
  return compare("ne", Comparison::kNotEqual, a, b);
}
Variable lt(const Operand& a, const Operand& b) { return compare("lt", Comparison::kLess, a, b); }
Variable le(const Operand& a, const Operand& b) {
  return compare("le", Comparison::kLessEqual, a, b);
}
Variable gt(const Operand& a, const Operand& b) { return compare("gt", Comparison::kLess, b, a); }
Variable ge(const Operand& a, const Operand& b) {
  return compare("ge", Comparison::kLessEqual, b, a);
}

Variable isnan(const Variable& x) {
  if (!is_floating(x.dtype())) return zeros(x.shape(), x.options().with(DType::kBool));
  return ne(x, x);
}

Variable isfinite(const Variable& x) {
  if (!is_floating(x.dtype())) return ones(x.shape(), x.options().with(DType::kBool));
  return lt(abs(x.detach()), std::numeric_limits<double>::infinity());
}

Variable isclose(const Variable& a, const Variable& b, const Tolerance& tolerance) {
  const Variable x = a.detach();
  const Variable y = b.detach();
  const Variable error = abs(x - y);
  Variable close = minimum(le(error, abs(y) * tolerance.rtol + tolerance.atol), isfinite(error));
  close = maximum(std::move(close), eq(x, y));
  return tolerance.equal_nan ? maximum(std::move(close), minimum(isnan(x), isnan(y))) : close;
}

}  // namespace tapegrad
