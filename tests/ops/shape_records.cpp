#include "ops/op_record.h"

#include <cmath>

namespace tapegrad::testing {

OpRecords shape_records() {
  const Tensor six = doubles({1, 2, 3, 4, 5, 6}, {2, 3});
  const Tensor columns = doubles({1, 4, 2, 5, 3, 6}, {3, 2});
  const Tensor index = ints({2, 0, 0, 0, 1, 2, 1, 1}, {2, 4});
  return {
      {"sum",
       {{{{}}, CALL(sum(x[0]))},
        {{{2, 3, 5}}, CALL(sum(x[0]))},
        {{{2, 3, 5}}, CALL(sum(x[0], {0, -1}))},
        {{{2, 3, 5}}, CALL(sum(x[0], {1}, true))},
        {{{2, 0, 5}}, CALL(sum(x[0], {1}))},
        {{{2, 40001}}, CALL(sum(x[0], {1})), 0},
        {{{4500, 19}}, CALL(sum(x[0], {0})), 0},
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

      {"reshape",
       {{{{2, 3, 4}}, CALL(reshape(x[0], {4, -1}))}, {{{0, 3}}, CALL(reshape(x[0], {3, 0}))}},
       {{{six}, CALL(reshape(transpose(x[0], 0, 1), {-1})), columns.view({6})}},
       {{{{2, 3}}, CALL(reshape(x[0], {4, -1})), "cannot turn [2, 3] into [4, -1]"},
        {{{2, 3}}, CALL(reshape(x[0], {-1, -1})), "cannot turn"}}},

      {"unsqueeze",
       {{{{2, 3}}, CALL(unsqueeze(x[0], 1))}},
       {{{six}, CALL(unsqueeze(x[0], -1)), six.view({2, 3, 1})}}},

      {"squeeze",
       {{{{2, 1, 3}}, CALL(squeeze(x[0], 1))}},
       {{{six.view({2, 1, 3})}, CALL(squeeze(squeeze(x[0], 0), -2)), six}}},

      {"transpose",
       {{{{2, 3, 4}}, CALL(transpose(x[0], 0, -1))}},
       {{{six}, CALL(transpose(x[0], 0, 1)), columns}}},

      {"permute",
       {{{{2, 3, 4}}, CALL(permute(x[0], {1, -1, 0}))}},
       {{{six.view({2, 1, 3})}, CALL(permute(x[0], {1, 2, 0})), columns.view({1, 3, 2})}},
       {{{{2, 3}}, CALL(permute(x[0], {0})), "each axis"}}},

      {"broadcast_to",
       {{{{3, 1}}, CALL(broadcast_to(x[0], {2, 3, 4}))}, {{{1}}, CALL(broadcast_to(x[0], {0}))}},
       {{{doubles({1, 2}, {2, 1})},
         CALL(broadcast_to(x[0], {2, 2})),
         doubles({1, 1, 2, 2}, {2, 2})}},
       {{{{2, 3}}, CALL(broadcast_to(x[0], {3})), "cannot turn"}}},

      {"slice",
       {{{{3, 7}}, CALL(slice(x[0], 1, 1, -1, 2))},
        {{{3, 7}}, CALL(slice(x[0], 0, 2, 1))},
        {{{7}}, CALL(slice(x[0], 0, 0, 5) * slice(x[0], 0, 2, 7))}},
       {{{six}, CALL(slice(x[0], -1, -2, 99)), doubles({2, 3, 5, 6}, {2, 2})}},
       {{{{3}}, CALL(slice(x[0], 0, 0, 3, 0)), "step must be positive"}}},

      {"select",
       {{{{2, 3, 4}}, CALL(select(x[0], 1, -1))}},
       {{{six}, CALL(select(x[0], 1, 1)), doubles({2, 5})}},
       {{{{3}}, CALL(select(x[0], 0, 3)), "index 3 is out of range"}}},

      {"diagonal",
       {{{{3, 2, 4}}, CALL(diagonal(x[0], 2, 0))}},
       {{{six}, CALL(diagonal(x[0])), doubles({1, 5})}},
       {{{{3, 3}}, CALL(diagonal(x[0], 1, -1)), "different axes"}}},

      {"split",
       {{{{2, 7}},
         [](const Inputs& x) {
           const Inputs parts = split(x[0], {2, 3, 0, 2}, 1);
           return parts[0] * parts[3];
         }},
        {{{4, 3}}, CALL(split(x[0], {1, 3})[0] * x[0])},
        {{{4, 3}}, CALL(split(x[0], {1, 3})[1] * split(x[0], {3, 1})[0])}},
       {{{six}, CALL(split(x[0], {1, 2}, 1)[1]), doubles({2, 3, 5, 6}, {2, 2})}},
       {{{{5}}, CALL(split(x[0], {2, 2})[0]), "do not add up"}}},

      {"concat",
       {{{{2, 3}, {2, 0}, {2, 4}}, CALL(concat(x, -1))}, {{{2, 3}}, CALL(concat({x[0], x[0]}))}},
       {{{six, doubles({7, 8}, {2, 1})},
         CALL(concat(x, 1)),
         doubles({1, 2, 3, 7, 4, 5, 6, 8}, {2, 4})}},
       {{{{2, 3}, {2, 4}}, CALL(concat(x)), "cannot join [2, 3] and [2, 4]"},
        {{}, CALL(concat(x)), "at least one"}}},

      {"stack",
       {{{{2, 3}, {2, 3}}, CALL(stack(x, 1))}},
       {{{doubles({1, 2, 3}), doubles({4, 5, 6})}, CALL(stack(x, -1)), columns}},
       {{{{2}, {3}}, CALL(stack(x)), "differ"}}},

      {"adjoin",
       {{{{2, 3}, {1, 3}}, CALL(adjoin(x))}, {{{5, 3}}, CALL(adjoin(split(x[0], {2, 3})))}},
       {{{six}, CALL(adjoin(split(x[0], {1, 1}))), six},
        {{six},
         CALL(adjoin({select(x[0], 0, 1), select(x[0], 0, 0)})),
         doubles({4, 5, 6, 1, 2, 3})}}},

      {"pad",
       {{{{2, 3, 2}}, CALL(pad(x[0], {1, 2, 0, 1}, 0.5))}, {{{0}}, CALL(pad(x[0], {1, 1}))}},
       {{{six},
         CALL(pad(x[0], {1, 0, 0, 1}, 9)),
         doubles({9, 1, 2, 3, 9, 4, 5, 6, 9, 9, 9, 9}, {3, 4})}},
       {{{{3}}, CALL(pad(x[0], {1, -1})), "from zero up"}, {{{3}}, CALL(pad(x[0], {1})), "pair"}}},

      {"gather",
       {{{{2, 3}}, CALL(gather(x[0], 1, index))}, {{{3, 5}}, CALL(gather(x[0], 0, index))}},
       {{{six}, CALL(gather(x[0], 1, index)), doubles({3, 1, 1, 1, 5, 6, 5, 5}, {2, 4})}},
       {{{{2, 2}}, CALL(gather(x[0], 1, index)), "index 2 is out of range for size 2"},
        {{{1, 3}}, CALL(gather(x[0], 1, index)), "exceeds"}}},

      {"index_select",
       {{{{3}}, CALL(index_select(x[0], 0, index))},
        {{{2, 3, 2}}, CALL(index_select(x[0], 1, index))}},
       {{{six}, CALL(index_select(x[0], 1, ints({2, 0}))), doubles({3, 1, 6, 4}, {2, 2})}},
       {{{{3}}, CALL(index_select(x[0], 0, ints({-1}))), "index -1 is out of range"}}},

      {"embedding",
       {{{{4, 5}}, CALL(embedding(x[0], index))},
        {{{4, 5}}, CALL(embedding(x[0], ints({})))},
        {{{4, 301}}, CALL(embedding(x[0], index))},
        {{{4, 3}}, CALL(embedding(x[0], ints({3, 0})) * embedding(x[0], ints({1, 3})))},
        {{{4, 3}}, CALL(linear(embedding(x[0], index), x[0]))},
        {{{4, 3}}, CALL(embedding(x[0], ints({2})) * (x[0] * 2))}},
       {{{six},
         CALL(embedding(x[0], Tensor::from<int32_t>({1, 1}))),
         doubles({4, 5, 6, 4, 5, 6}, {2, 3})}},
       {{{{2, 5}}, CALL(embedding(x[0], index)), "index 2 is out of range for size 2"},
        {{{2, 5}}, CALL(embedding(x[0], six)), "must be integers"},
        {{{5}}, CALL(embedding(x[0], index)), "[rows, width]"}}},
  };
}

}  // namespace tapegrad::testing
