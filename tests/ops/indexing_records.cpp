#include "ops/op_record.h"

#include "tapegrad/kernels/creation.h"

namespace tapegrad::testing {

OpRecords indexing_records() {
  const Tensor six = doubles({1, 2, 3, 4, 5, 6}, {2, 3});
  const Tensor index = ints({2, 0, 0, 0, 1, 2, 1, 1}, {2, 4});
  const Tensor distinct = ints({2, 0, 1, 2}, {2, 2});
  const Tensor mask = Tensor::from<bool>({true, false, true, false, false, true}, {2, 3});
  const Tensor many = (Variable(arange(int64_t{70} * 601)) * 7 - 1).value();
  const Tensor repeating = remainder(many, 61).value().view({70, 601});
  return {
      {"gather",
       {{{{2, 3}}, CALL(gather(x[0], 1, index))},
        {{{3, 5}}, CALL(gather(x[0], 0, index))},
        {{{2, 3}}, CALL(gather(x[0], 1, ints({2, 0}, {2, 1}).broadcast_to({2, 4})))},
        {{{70, 61}}, CALL(gather(x[0], 1, repeating))}},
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

      {"scatter",
       {{{{2, 3}, {2, 2}}, CALL(scatter(x[0], 1, distinct, x[1]))},
        {{{3, 4}, {3, 3}}, CALL(scatter(x[0], 0, distinct, x[1]))},
        {{{2, 3}}, CALL(scatter(x[0], 1, distinct, 0.5))}},
       {{{six},
         CALL(scatter(x[0], 1, ints({1, 1, 1}, {1, 3}), x[0] * 10)),
         doubles({1, 30, 3, 4, 5, 6}, {2, 3})}},
       {{{{2, 2}}, CALL(scatter(x[0], 1, distinct, 1)), "index 2 is out of range"},
        {{{2, 3}, {1, 2}}, CALL(scatter(x[0], 1, distinct, x[1])), "exceeds"},
        {{{2, 3}}, CALL(scatter(gt(x[0], 0), 1, distinct, x[0])), "cannot write float32"}}},

      {"scatter_add",
       {{{{2, 3}, {2, 4}}, CALL(scatter_add(x[0], 1, index, x[1]))},
        {{{61, 601}, {70, 601}}, CALL(scatter_add(x[0], 0, repeating, x[1]))}},
       {{{six}, CALL(scatter_add(x[0], 1, index, 10)), doubles({31, 2, 13, 4, 35, 16}, {2, 3})}}},

      {"index_add",
       {{{{2, 3}, {2, 4}}, CALL(index_add(x[0], 1, index.select(0, 0), x[1]))},
        {{{3, 2, 2}, {4, 2, 2}}, CALL(index_add(x[0], 0, index.select(0, 1), x[1]))}},
       {{{six},
         CALL(index_add(x[0], 0, ints({1, 1}), x[0])),
         doubles({1, 2, 3, 9, 12, 15}, {2, 3})}},
       {{{{2, 3}, {2, 3}}, CALL(index_add(x[0], 0, ints({1}), x[1])), "does not fit"}}},

      {"index",
       {{{{3, 2, 3}}, CALL(tapegrad::index(x[0], {index, {}, ints({-1, 0, 1, 1})}))},
        {{{2, 3, 3}}, CALL(tapegrad::index(x[0], {{}, index, index}))},
        {{{2, 3, 2}}, CALL(tapegrad::index(x[0], {mask}))},
        {{{3, 0}}, CALL(tapegrad::index(x[0], {ints({}), ints({})}))}},
       {{{six}, CALL(tapegrad::index(x[0], {mask})), doubles({1, 3, 6})},
        {{six}, CALL(tapegrad::index(x[0], {ints({1, -2}), ints({-1})})), doubles({6, 3})}},
       {{{{2, 3}}, CALL(tapegrad::index(x[0], {ints({-3})})), "index -3 is out of range"},
        {{{3, 3}}, CALL(tapegrad::index(x[0], {mask})), "does not fit"},
        {{{3}}, CALL(tapegrad::index(x[0], {index, index})), "too many indices"}}},

      {"nonzero",
       {{{{2, 3, 4}}, CALL(nonzero(relu(x[0])))}, {{{}}, CALL(nonzero(x[0]))}},
       {{{doubles({0, 2, 0, NAN, 0, -1}, {2, 3})},
         CALL(nonzero(x[0])),
         ints({0, 1, 1, 0, 1, 2}, {3, 2})}}},

      {"one_hot",
       {{{{3, 7}}, CALL(one_hot(argmax(x[0], 1).value(), 7))}},
       {{{doubles({2, 0})},
         CALL(one_hot(cast(x[0], DType::kInt32).value(), 3)),
         ints({0, 0, 1, 1, 0, 0}, {2, 3})}},
       {{{{2}}, CALL(one_hot(argmax(x[0]).value(), 0)), "out of range for size 0"}}},
  };
}

}  // namespace tapegrad::testing
