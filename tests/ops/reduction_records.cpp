#include "ops/op_record.h"

#include <cmath>

namespace tapegrad::testing {

OpRecords reduction_records() {
  const Tensor six = doubles({1, 2, 3, 4, 5, 6}, {2, 3});
  const Tensor ties = doubles({2, NAN, -0.0, 2, 0, -HUGE_VAL});
  const auto bools = [](const std::vector<bool>& values) { return Tensor::from(values); };
  return {
      {"sum",
       {{{{}}, CALL(sum(x[0]))},
        {{{2, 3, 5}}, CALL(sum(x[0]))},
        {{{2, 3, 5}}, CALL(sum(x[0], {0, -1}))},
        {{{2, 3, 5}}, CALL(sum(x[0], {1}, true))},
        {{{2, 0, 5}}, CALL(sum(x[0], {1}))},
        {{{2, 40001}}, CALL(sum(x[0], {1})), 0},
        {{{4500, 19}}, CALL(sum(x[0], {0})), 0},
        {{{9001, 3}}, CALL(sum(x[0], {0})), 0},
        {{{2001, 3, 5}}, CALL(sum(x[0], {1}))},
        {{{3, 1}}, CALL(sum(broadcast_to(x[0], {2, 3, 4}), {2}))},
        {{{301, 70}}, CALL(sum(gt(x[0], 0), {0}) + sum(cast(x[0], DType::kInt32)))},
        {{{3, 4200}}, CALL(sum(x[0], {0}))}},
       {{{six}, CALL(sum(x[0], {0})), doubles({5, 7, 9})},
        {{six}, CALL(sum(gt(x[0], 2))), ints({4}, {})}},
       {{{{2, 3}}, CALL(sum(x[0], {2})), "sum: axis 2 is out of range"},
        {{{2, 3}}, CALL(sum(x[0], {1, -1})), "repeated"}}},

      {"mean",
       {{{{2, 3, 5}}, CALL(mean(x[0]))}, {{{2, 3, 5}}, CALL(mean(x[0], {0, 1}, true))}},
       {{{six}, CALL(mean(x[0], {1}, true)), doubles({2, 5}, {2, 1})}}},

      {"max",
       {{{{2, 3, 5}}, CALL(max(x[0]))},
        {{{2, 3, 5}}, CALL(max(x[0], {1})), -3, -1},
        {{{2, 20001}}, CALL(max(x[0], {-1}, true)), -3, -1},
        {{{200, 19}}, CALL(max(x[0], {0}))}},
       {{{six}, CALL(max(x[0], {1})), doubles({3, 6})},
        {{doubles({1, NAN, 3, 4, 5, 6}, {2, 3})}, CALL(max(x[0], {1})), doubles({NAN, 6})},
        {{doubles({1, NAN, 3, 4, 5, 6}, {2, 3})}, CALL(max(x[0], {0})), doubles({4, NAN, 6})}},
       {{{{2, 0}}, CALL(max(x[0], {1})), "empty axis"}}},

      {"argmax",
       {{{{4, 9, 5}}, CALL(argmax(x[0]))},
        {{{4, 9, 5}}, CALL(argmax(x[0], 1, true))},
        {{{7, 301}}, CALL(argmax(x[0], -1))}},
       {{{doubles({7, 7, 1, 0, NAN, NAN}, {2, 3})}, CALL(argmax(x[0], 1)), ints({0, 1})},
        {{doubles({7, 7, 1, 7, NAN, 2}, {2, 3})}, CALL(argmax(x[0], 0)), ints({0, 1, 1})}},
       {{{{0}}, CALL(argmax(x[0])), "empty axis"}}},

      {"min",
       {{{{2, 3, 5}}, CALL(min(x[0], {0, 2}))},
        {{{2, 20001}}, CALL(min(x[0], {-1})), 1, 3},
        {{{900, 3}}, CALL(min(x[0], {0})), 1, 3},
        {{{5, 301}}, CALL(min(cast(x[0], DType::kInt64), {1})), 1, 9999}},
       {{{doubles({1, NAN, 3, 4, 5, 6}, {2, 3})}, CALL(min(x[0], {1})), doubles({NAN, 4})}},
       {{{{0}}, CALL(min(x[0])), "empty axis"}}},

      {"argmin",
       {{{{4, 9, 5}}, CALL(argmin(x[0], 1))}, {{{7, 301}}, CALL(argmin(x[0], 0))}},
       {{{doubles({1, 1, 7, 0, NAN, NAN}, {2, 3})}, CALL(argmin(x[0], 1)), ints({0, 1})}}},

      {"any",
       {{{{4, 9}}, CALL(any(gt(x[0], 1.5), {1}))}, {{{70, 301}}, CALL(any(gt(x[0], 1.99), {1}))}},
       {{{doubles({0, 0, NAN, 0}, {2, 2})}, CALL(any(x[0], {1})), bools({false, true})},
        {{doubles({}, {1, 0})}, CALL(any(x[0], {1})), bools({false})}}},

      {"all",
       {{{{4, 9}}, CALL(all(lt(x[0], 1.5), {0}))}, {{{70, 301}}, CALL(all(lt(x[0], 1.99), {1}))}},
       {{{doubles({0, 3, -1, 2}, {2, 2})}, CALL(all(x[0], {1})), bools({false, true})},
        {{doubles({}, {1, 0})}, CALL(all(x[0], {1})), bools({true})}}},

      {"norm",
       {{{{2, 3, 5}}, CALL(norm(x[0], {0, 2}))},
        {{{}}, CALL(norm(x[0]))},
        {{{70, 301}}, CALL(norm(x[0], {1}))}},
       {{{doubles({3, -4, 0, 0}, {2, 2})}, CALL(norm(x[0], {1})), doubles({5, 0})}}},

      {"cumsum",
       {{{{2, 3, 5}}, CALL(cumsum(x[0], 1))},
        {{{0, 3}}, CALL(cumsum(x[0], 0))},
        {{{70, 301}}, CALL(cumsum(x[0], 0))},
        {{{70, 301}}, CALL(cumsum(x[0], -1))}},
       {{{six}, CALL(cumsum(x[0], 1)), doubles({1, 3, 6, 4, 9, 15}, {2, 3})},
        {{six}, CALL(cumsum(gt(x[0], 2), 0)), ints({0, 0, 1, 1, 1, 2}, {2, 3})}}},

      {"argsort",
       {{{{3, 7}}, CALL(argsort(x[0], 0))},
        {{{3, 301}}, CALL(argsort(cast(x[0], DType::kInt64), 1, Order::kDescending)), -20, 20}},
       {{{ties}, CALL(argsort(x[0])), ints({5, 2, 4, 0, 3, 1})},
        {{ties}, CALL(argsort(x[0], 0, Order::kDescending)), ints({1, 0, 3, 2, 4, 5})},
        {{doubles({7})}, CALL(argsort(broadcast_to(x[0], {3}))), ints({0, 1, 2})}}},

      {"sort",
       {{{{2, 7, 3}}, CALL(sort(x[0], 1).values)}, {{{9, 301}}, CALL(sort(x[0]).values)}},
       {{{ties}, CALL(sort(x[0]).values), doubles({-HUGE_VAL, 0, 0, 2, 2, NAN})}}},

      {"topk",
       {{{{3, 7}}, CALL(topk(x[0], 2).values)},
        {{{3, 7}}, CALL(topk(x[0], 0).values)},
        {{{301, 4}}, CALL(topk(x[0], 5, 0, Order::kAscending).values)}},
       {{{six}, CALL(topk(x[0], 2).indices), ints({2, 1, 2, 1}, {2, 2})}},
       {{{{3}}, CALL(topk(x[0], 4).values), "cannot take 4 elements"}}},

      {"multinomial",
       {{{{3, 7}}, CALL(multinomial(x[0], 4)), 0.1},
        {{{7}}, CALL(multinomial(x[0], 20, true)), 0.1}},
       {{{doubles({0, 1e-30, 0, 5})}, CALL(multinomial(x[0], 2)), ints({3, 1})},
        {{doubles({0, 0, 2, 0})}, CALL(multinomial(x[0], 3, true)), ints({2, 2, 2})}},
       {{{{3}}, CALL(multinomial(-abs(x[0]), 1)), "negative"},
        {{{3}}, CALL(multinomial(abs(x[0]), 4)), "3 weights above zero, but 4 are needed"}}},
  };
}

}  // namespace tapegrad::testing
