// Element-wise ops, products and softmax.

#include "ops/binder.h"

namespace tapegrad::python {

void bind_arithmetic(const Binder& bind) {
  for (const auto& [name, op, doc] :
       std::initializer_list<std::tuple<const char*, Unary, const char*>>{
           {"abs", abs, "The absolute value."},
           {"neg", neg, "The negation."},
           {"exp", exp, "The exponential."},
           {"log", log, "The natural logarithm."},
           {"log1p", log1p, "log(1 + input), which keeps the digits of a small input."},
           {"sin", sin, "The sine."},
           {"cos", cos, "The cosine."},
           {"erf", erf, "The error function."},
           {"floor", floor, "Rounds down."},
           {"round", round, "Rounds to the nearest integer, and a half to the even one."},
           {"sign", sign, "-1, 0 or 1."},
           {"sqrt", sqrt, "The square root."},
           {"rsqrt", rsqrt, "One over the square root."},
           {"tanh", tanh, "The hyperbolic tangent."},
           {"sigmoid", sigmoid, "The logistic function."},
           {"relu", relu, "The positive part."}}) {
    bind.both(name, op, doc);
  }
  bind.both("clone", clone_layout, "A copy. The gradient passes through it.");
  for (const auto& [name, op, doc] :
       std::initializer_list<std::tuple<const char*, Binary, const char*>>{
           {"add", add, "input + other"},
           {"sub", sub, "input - other"},
           {"mul", mul, "input * other"},
           {"div", Arithmetic{div}, "input / other. Integers give float32."},
           {"pow", power, "input ** other. Integers give float32."},
           {"remainder", Arithmetic{remainder}, "input % other, which has the sign of other."},
           {"floor_divide", floor_divide, "input // other"},
           {"maximum", maximum, "The larger of each pair."},
           {"minimum", minimum, "The smaller of each pair."},
           {"eq", eq, "input == other"},
           {"ne", ne, "input != other"},
           {"lt", lt, "input < other"},
           {"le", le, "input <= other"},
           {"gt", gt, "input > other"},
           {"ge", ge, "input >= other"}}) {
    bind.both(name, op, doc, "other"_a);
  }
  using Test = Variable (*)(const Variable&);
  bind.both("isnan", Test{isnan}, "Whether each element is NaN.");
  bind.both("isfinite", Test{isfinite}, "Whether each element is neither infinite nor NaN.");
  const auto close = [&](const char* name, auto finish, const char* doc) {
    bind.both(
        name,
        [finish](const Variable& a, const Variable& b, double rtol, double atol, bool equal_nan) {
          return finish(isclose(a, b, {rtol, atol, equal_nan}));
        },
        doc, "other"_a, "rtol"_a = 1e-5, "atol"_a = 1e-8, "equal_nan"_a = false);
  };
  close(
      "isclose", [](Variable each) { return each; },
      "Whether |input - other| <= atol + rtol * |other|, for each pair.");
  close(
      "allclose", [](const Variable& each) { return all(each).item() != 0; },
      "Whether isclose holds for every pair.");
  bind.both("clamp", clamp, "Limits each element to a range.", "min"_a = py::none(),
            "max"_a = py::none());
  bind.both(
      "masked_fill",
      [](const Variable& x, const Variable& mask, const Operand& value) {
        const Variable filled = where(mask, value, x);
        return value.is_number() && !is_floating(filled.dtype()) ? cast(filled, x.dtype()) : filled;
      },
      "`value` where the bool `mask` holds, and the input elsewhere.", "mask"_a, "value"_a);
  bind.alone("where", where, "`input` where the bool `condition` holds, and `other` elsewhere.",
             "condition"_a, "input"_a, "other"_a);

  bind.both("matmul", matmul, "The matrix product. Leading axes are batches, and broadcast.",
            "other"_a);
  bind.both("bmm", bmm, "matmul of two batches of matrices, which refuses to broadcast.", "mat2"_a);
  bind.both("outer", outer, "The product of each element of one vector with each of another.",
            "vec2"_a);
  bind.both("softmax", softmax, "Probabilities along an axis. A line of -inf gives zeros, not NaN.",
            "dim"_a);
  bind.both("log_softmax", log_softmax, "The logarithm of softmax.", "dim"_a);
  bind.alone("einsum", einsum, "Einstein summation of two operands.", "equation"_a, "a"_a, "b"_a);
}

}  // namespace tapegrad::python
