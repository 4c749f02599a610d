#include "ops/op_record.h"

#include <cmath>

namespace tapegrad::testing {
namespace {

constexpr double kInfinity = INFINITY;

Tensor bools(const std::vector<bool>& values) { return Tensor::from(values); }

/// `expected` is for -1.5, 0.25 and 2, or for 0.25, 1 and 4 if the domain starts above zero.
template <class Input>
OpRecord unary(const std::string& name, Variable (*op)(Input), const Values& expected,
               double low = -6) {
  const Call call = CALL(op(x[0]));
  return {
      name,
      {{{{}}, call, low, 6},
       {{{0, 3}}, call},
       {{{3, 7}}, call, low, 6},
       {{{37, 1001}}, call, low, 6}},
      {{{doubles(low > 0 ? Values{0.25, 1, 4} : Values{-1.5, 0.25, 2})}, call, doubles(expected)}}};
}

/// `expected` is for {1, 2, 4} and {2, 2, 0.5}.
template <class Side>
OpRecord binary(const std::string& name, Variable (*op)(Side, Side), const Tensor& expected,
                double low = -2) {
  const Call call = CALL(op(x[0], x[1]));
  return {name,
          {{{{3, 7}, {3, 7}}, call, low},
           {{{2, 1, 3}, {4, 1}}, call, low},
           {{{}, {5}}, call, low},
           {{{0, 3}, {3}}, call, low},
           {{{37, 1001}, {1001}}, call, low},
           {{{1500, 1, 3}, {4, 3}}, call, low},
           {{{5}}, CALL(op(x[0], x[0])), low},
           {{{5}}, CALL(op(x[0], 0.7)), low},
           {{{5}}, CALL(op(2, x[0])), low}},
          {{{doubles({1, 2, 4}), doubles({2, 2, 0.5})}, call, expected}},
          {{{{2, 3}, {4}}, call, name + ": cannot broadcast"}}};
}

/// The answers are for {7, -7, 6.5} by {-3, 3, 2}, and for the integers {7, -7, 7} by {-3, 3, -1}.
OpRecord division(const std::string& name, Variable (*op)(Operand, Operand),
                  const Values& of_floats, const std::vector<int64_t>& of_integers) {
  const Call call = CALL(op(x[0], x[1]));
  const Call on_integers = CALL(op(cast(x[0], DType::kInt64), cast(x[1], DType::kInt32)));
  return {name,
          {{{{3, 7}, {7}}, call, 0.3},
           {{{5}}, CALL(op(x[0], -0.75))},
           {{{37, 1001}, {1001}}, call, 0.3},
           {{{37, 101}, {101}}, on_integers, 1, 50}},
          {{{doubles({7, -7, 6.5}), doubles({-3, 3, 2})}, call, doubles(of_floats)},
           {{doubles({7, -7, 7}), doubles({-3, 3, -1})}, on_integers, ints(of_integers)}},
          {{{{3}}, CALL(op(cast(x[0], DType::kInt64), ints({1, 0, 1}))), "integers by zero"}}};
}

OpRecord power() {
  OpRecord record = binary("pow", pow, doubles({1, 4, 2}), 0.3);
  for (const double exponent : {-1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0, 4.0}) {
    record.samples.push_back({{{5}}, CALL(pow(x[0], exponent)), 0.3});
    record.answers.push_back(
        {{doubles({9})}, CALL(pow(x[0], exponent)), doubles({std::pow(9, exponent)})});
  }
  record.samples.push_back({{{5}}, CALL(pow(x[0], 5))});
  return record;
}

}  // namespace

OpRecords elementwise_records() {
  const Tensor chosen = bools({true, false, true});
  return {
      unary("abs", abs, {1.5, 0.25, 2}),
      unary("clone", clone, {-1.5, 0.25, 2}),
      unary("clone_layout", clone_layout, {-1.5, 0.25, 2}),
      unary("neg", neg, {1.5, -0.25, -2}),
      unary("relu", relu, {0, 0.25, 2}),
      unary("exp", exp, {0.22313016, 1.2840254, 7.3890561}),
      unary("tanh", tanh, {-0.90514825, 0.24491866, 0.96402758}),
      unary("sigmoid", sigmoid, {0.18242552, 0.5621765, 0.88079708}),
      unary("softplus", softplus, {0.20141328, 0.82593942, 2.126928}),
      unary("gelu", gelu, {-0.1002108, 0.14967658, 1.9544997}),
      unary("gelu_tanh", gelu_tanh, {-0.10042842, 0.14967535, 1.9545977}),
      unary("silu", silu, {-0.27363829, 0.14054413, 1.76159416}),
      unary("logsigmoid", logsigmoid, {-1.70141328, -0.57593942, -0.12692801}),
      unary("square", square, {2.25, 0.0625, 4}),
      unary("cube", cube, {-3.375, 0.015625, 8}),
      unary("sin", sin, {-0.99749499, 0.24740396, 0.90929743}),
      unary("cos", cos, {0.0707372, 0.96891242, -0.41614684}),
      unary("erf", erf, {-0.96610515, 0.27632639, 0.99532227}),
      unary("floor", floor, {-2, 0, 2}),
      unary("round", round, {-2, 0, 2}),
      unary("sign", sign, {-1, 1, 1}),
      unary("log1p", log1p, {0.22314355, 0.69314718, 1.60943791}, 0.05),
      unary("log", log, {-1.38629436, 0, 1.38629436}, 0.05),
      unary("sqrt", sqrt, {0.5, 1, 2}, 0.05),
      unary("rsqrt", rsqrt, {2, 1, 0.5}, 0.05),

      binary("add", add, doubles({3, 4, 4.5})),
      binary("sub", sub, doubles({-1, 0, 3.5})),
      binary("mul", mul, doubles({2, 4, 2})),
      binary("div", div, doubles({0.5, 1, 8}), 0.3),
      binary("maximum", maximum, doubles({2, 2, 4})),
      binary("minimum", minimum, doubles({1, 2, 0.5})),
      power(),
      division("remainder", remainder, {-2, 2, 0.5}, {-2, 2, 0}),
      division("floor_divide", floor_divide, {-3, -3, 3}, {-3, -3, -7}),

      {"leaky_relu",
       {{{{3, 7}}, CALL(leaky_relu(x[0], 0.2))}, {{{37, 1001}}, CALL(leaky_relu(x[0]))}},
       {{{doubles({-2, 0, 3})}, CALL(leaky_relu(x[0], 0.25)), doubles({-0.5, 0, 3})}}},
      {"isnan",
       {{{{3, 7}}, CALL(isnan(log(x[0])))}},
       {{{doubles({NAN, kInfinity, NAN})}, CALL(isnan(x[0])), chosen}}},
      {"isfinite",
       {{{{3, 7}}, CALL(isfinite(log(x[0])))}},
       {{{doubles({1, -kInfinity, 0, NAN})},
         CALL(isfinite(x[0])),
         bools({true, false, true, false})}}},
      {"isclose",
       {{{{3, 7}, {7}}, CALL(isclose(x[0], x[1], {.rtol = 0.5, .atol = 0.25}))}},
       {{{doubles({100, 100, kInfinity, 1, NAN}), doubles({101, 102, kInfinity, kInfinity, NAN})},
         CALL(isclose(x[0], x[1], {.rtol = 0.01})),
         bools({true, false, true, false, false})},
        {{doubles({NAN})}, CALL(isclose(x[0], x[0], {.equal_nan = true})), bools({true})}}},

      binary("eq", eq, bools({false, true, false})),
      binary("ne", ne, bools({true, false, true})),
      binary("lt", lt, bools({true, false, false})),
      binary("le", le, bools({true, true, false})),
      binary("gt", gt, bools({false, false, true})),
      binary("ge", ge, bools({false, true, true})),

      {"clamp",
       {{{{3, 7}}, CALL(clamp(x[0], -1, 0.5))},
        {{{9}}, CALL(clamp(x[0], {}, 0.5))},
        {{{2, 5}, {5}}, CALL(clamp(x[0], x[1]))},
        {{{4, 5}, {5}, {4, 1}}, CALL(clamp(x[0], x[1], x[2]))}},
       {{{doubles({-kInfinity, 0.25, 3, NAN})},
         CALL(clamp(x[0], 0, 1)),
         doubles({0, 0.25, 1, NAN})}},
       {{{{3}}, CALL(clamp(x[0], {})), "needs a min or a max"}}},

      {"where",
       {{{{2, 3}, {2, 1}}, CALL(where(chosen, x[0], x[1]))},
        {{{37, 101}, {101}}, CALL(where(gt(x[0], x[1]), x[0], 0.5))}},
       {{{doubles({1, NAN, 3})}, CALL(where(chosen, x[0], 9)), doubles({1, 9, 3})}},
       {{{{3}}, CALL(where(x[0], 1, 2)), "must be bool"}}},

      // There and back, so that on a GPU the result is where the others are.
      {"to",
       {{{{3, 7}}, CALL(to(to(x[0] * 2, Device()), x[0].device()))}},
       {{{doubles({1, 2})}, CALL(to(x[0], Device())), doubles({1, 2})}}},

      {"cast",
       {{{{3, 7}}, CALL(cast(x[0], DType::kFloat64))}, {{{3, 7}}, CALL(cast(x[0], DType::kInt32))}},
       {{{doubles({-1.5, 0, 2.75})}, CALL(cast(x[0], DType::kInt64)), ints({-1, 0, 2})},
        {{doubles({-0.5, 0, 2})}, CALL(cast(x[0], DType::kBool)), chosen}}},
  };
}

}  // namespace tapegrad::testing
