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
           {"sqrt", sqrt, "The square root."},
           {"rsqrt", rsqrt, "One over the square root."},
           {"tanh", tanh, "The hyperbolic tangent."},
           {"sigmoid", sigmoid, "The logistic function."},
           {"relu", relu, "The positive part."}}) {
    bind.both(name, op, doc);
  }
  bind.both("clone", clone, "A contiguous copy. The gradient passes through it.");
  for (const auto& [name, op, doc] :
       std::initializer_list<std::tuple<const char*, Binary, const char*>>{
           {"add", add, "input + other"},
           {"sub", sub, "input - other"},
           {"mul", mul, "input * other"},
           {"div", Arithmetic{div}, "input / other. Integers give float32."},
           {"pow", power, "input ** other. Integers give float32."},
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
  bind.both("clamp", clamp, "Limits each element to a range.", "min"_a = py::none(),
            "max"_a = py::none());
  bind.both(
      "masked_fill",
      [](const Variable& x, const Variable& mask, const Operand& value) {
        return where(mask, value, x);
      },
      "`value` where the bool `mask` holds, and the input elsewhere.", "mask"_a, "value"_a);
  bind.alone("where", where, "`input` where the bool `condition` holds, and `other` elsewhere.",
             "condition"_a, "input"_a, "other"_a);

  bind.both("matmul", matmul, "The matrix product. Leading axes are batches, and broadcast.",
            "other"_a);
  bind.both("softmax", softmax, "Probabilities along an axis. A line of -inf gives zeros, not NaN.",
            "dim"_a);
  bind.both("log_softmax", log_softmax, "The logarithm of softmax.", "dim"_a);
  bind.alone("einsum", einsum, "Einstein summation of two operands.", "equation"_a, "a"_a, "b"_a);
}

}  // namespace tapegrad::python
