#include "tapegrad/ops/comparison.h"

#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/backend.h"

namespace tapegrad {
namespace {

using kernels::Comparison;

Variable compare(const char* name, Comparison kernel, const Operand& left, const Operand& right) {
  const auto [a, b] = Operand::promote(left, right);
  const Op op(name);
  const Shape shape = broadcast_shapes(name, a.shape(), b.shape());
  const Tensor out = Tensor::empty(shape, a.options().with(DType::kBool));
  kernels::backend_of(a.value()).compare(kernel, a.value().broadcast_to(shape),
                                         b.value().broadcast_to(shape), out);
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

}  // namespace tapegrad
