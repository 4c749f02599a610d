#include "ops/op_record.h"

namespace tapegrad::testing {

OpRecords shape_records() {
  const Tensor six = doubles({1, 2, 3, 4, 5, 6}, {2, 3});
  const Tensor columns = doubles({1, 4, 2, 5, 3, 6}, {3, 2});
  return {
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

      {"unbind",
       {{{{2, 3, 2}}, CALL(unbind(x[0], 1)[2] * unbind(x[0], 1)[0])}},
       {{{six}, CALL(unbind(x[0], -1)[1]), doubles({2, 5})}}},

      {"flip",
       {{{{2, 3, 4}}, CALL(flip(x[0], {0, -1}))},
        {{{0, 3}}, CALL(flip(x[0], {1}))},
        {{{70, 301}}, CALL(flip(x[0], {1, 0}))}},
       {{{six}, CALL(flip(x[0], {1})), doubles({3, 2, 1, 6, 5, 4}, {2, 3})}},
       {{{{2, 3}}, CALL(flip(x[0], {1, -1})), "repeated"}}},

      {"roll",
       {{{{2, 3, 4}}, CALL(roll(x[0], {1, -5}, {1, 2}))}, {{{0, 3}}, CALL(roll(x[0], {2}))}},
       {{{six}, CALL(roll(x[0], {1})), doubles({6, 1, 2, 3, 4, 5}, {2, 3})},
        {{six}, CALL(roll(x[0], {-4}, {1})), doubles({2, 3, 1, 5, 6, 4}, {2, 3})}},
       {{{{2, 3}}, CALL(roll(x[0], {1, 2}, {0})), "do not fit"}}},

      {"repeat",
       {{{{2, 3}}, CALL(repeat(x[0], {2, 1, 3}))}, {{{2, 1}}, CALL(repeat(x[0], {0, 2}))}},
       {{{doubles({1, 2})}, CALL(repeat(x[0], {2, 2})), doubles({1, 2, 1, 2, 1, 2, 1, 2}, {2, 4})}},
       {{{{2, 3}}, CALL(repeat(x[0], {2})), "for each axis"}}},

      {"tril",
       {{{{2, 3, 4}}, CALL(tril(x[0], -1))}, {{{130, 301}}, CALL(tril(x[0], 7))}},
       {{{six}, CALL(tril(x[0])), doubles({1, 0, 0, 4, 5, 0}, {2, 3})},
        {{six}, CALL(tril(x[0], INT64_MAX)), six}},
       {{{{3}}, CALL(tril(x[0])), "two axes"}}},

      {"triu",
       {{{{2, 4, 3}}, CALL(triu(x[0], -1))}},
       {{{six}, CALL(triu(x[0], 1)), doubles({0, 2, 3, 0, 0, 6}, {2, 3})}}},
  };
}

}  // namespace tapegrad::testing
