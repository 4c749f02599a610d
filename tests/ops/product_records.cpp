#include "ops/op_record.h"

namespace tapegrad::testing {
namespace {

OpRecord linear_record(const Tensor& a, const Tensor& b) {
  OpRecord record{
      "linear",
      {{{{3, 5}, {4, 5}}, CALL(linear(x[0], x[1]))},
       {{{5}, {4, 5}, {4}}, CALL(linear(x[0], x[1], x[2]))},
       {{{0, 5}, {4, 5}, {4}}, CALL(linear(x[0], x[1], x[2]))},
       {{{3, 0}, {4, 0}, {4}}, CALL(linear(x[0], x[1], x[2]))},
       {{{3, 3}}, CALL(linear(x[0], x[0]))},
       {{{530, 9}, {390, 9}, {390}}, CALL(linear(x[0], x[1], x[2], Activation::kGelu))}},
      {{{a, b, doubles({-18, 1})},
        CALL(linear(x[0], x[1], x[2], Activation::kRelu)),
        doubles({0, 24, 21, 54}, {2, 2})}},
      {{{{3, 5}, {5, 4}},
        CALL(linear(x[0], x[1])),
        "cannot apply a weight of [5, 4] to an input of [3, 5]"},
       {{{3, 5}, {4, 5}, {5}}, CALL(linear(x[0], x[1], x[2])), "a bias of [5]"}}};

  using enum Activation;
  using Function = Variable (*)(Variable);
  for (const auto& pair : std::vector<std::pair<Activation, Function>>{
           {kRelu, relu}, {kGelu, gelu}, {kGeluTanh, gelu_tanh}, {kTanh, tanh}}) {
    const Call call = CALL(linear(x[0], x[1], x[2], pair.first));
    record.samples.push_back({{{2, 3, 5}, {4, 5}, {4}}, call});
    record.answers.push_back(
        {{a, b, doubles({-18, -22})}, call, pair.second(doubles({-1, 1, 21, 31}, {2, 2})).value()});
  }
  return record;
}

OpRecord conv1d_record() {
  const auto convolve = [](const Conv1dOptions& options) -> Call {
    return CALL(conv1d(x[0], x[1], x[2], options));
  };
  return {
      "conv1d",
      {{{{2, 3, 7}, {4, 3, 3}, {4}}, convolve({.padding = 1})},
       {{{1, 2, 8}, {3, 2, 3}, {3}}, convolve({.stride = 2, .padding = 1})},
       {{{2, 1, 9}, {2, 1, 2}}, CALL(conv1d(x[0], x[1], {}, {.stride = 3}))},
       {{{1, 2, 3}, {2, 2, 3}, {2}}, convolve({.stride = INT64_MAX})},
       {{{0, 2, 5}, {3, 2, 2}, {3}}, convolve({})},
       {{{2, 9, 301}, {21, 9, 3}, {21}}, convolve({.stride = 2, .padding = 1})}},
      {{{doubles({1, 2, 3, 4, 0, 1, 0, -1}, {1, 2, 4}),
         doubles({1, 10, 100, 0, 0, 1000}, {1, 2, 3}), doubles({0.5})},
        convolve({.stride = 2, .padding = 1}),
        doubles({1210.5, -567.5}, {1, 1, 2})}},
      {{{{1, 2, 5}, {3, 3, 2}, {3}}, convolve({}), "filters of [3, 3, 2] to an input of [1, 2, 5]"},
       {{{1, 2, 5}, {3, 2, 2}, {2}}, convolve({}), "a bias of [2]"},
       {{{1, 2, 2}, {3, 2, 5}, {3}}, convolve({.padding = 1}), "does not fit a length of 4"},
       {{{1, 2, 5}, {3, 2, 2}, {3}}, convolve({.stride = 0}), "the stride cannot be 0"}}};
}

}  // namespace

OpRecords product_records() {
  const Tensor a = doubles({1, 2, 3, 4}, {2, 2});
  const Tensor b = doubles({5, 6, 7, 8}, {2, 2});
  const Tensor ab = doubles({19, 22, 43, 50}, {2, 2});
  const Call product = CALL(matmul(x[0], x[1]));
  const auto summed = [](const char* equation) -> Call {
    return CALL(einsum(equation, x[0], x[1]));
  };
  return {
      conv1d_record(),
      {"bmm",
       {{{{2, 3, 4}, {2, 4, 2}}, CALL(bmm(x[0], x[1]))},
        {{{3001, 3, 4}, {3001, 4, 2}}, CALL(bmm(x[0], x[1]))},
        {{{3, 2001, 5}, {3, 5, 4}}, CALL(bmm(x[0], x[1]))},
        {{{2, 3, 9001}, {2, 9001, 1}}, CALL(bmm(x[0], x[1])), -0.2, 0.2},
        {{{2, 3, 5001}, {2, 5001, 4}}, CALL(bmm(x[0], x[1])), -0.2, 0.2},
        {{{2, 3, 4}, {2, 4, 5001}}, CALL(bmm(x[0], x[1]))},
        {{{2, 701, 70}, {2, 70, 1}}, CALL(bmm(x[0], x[1]))}},
       {{{doubles({1, 2, 3, 4}, {2, 1, 2}), doubles({5, 6, 7, 8}, {2, 2, 1})},
         CALL(bmm(x[0], x[1])),
         doubles({17, 53}, {2, 1, 1})}},
       {{{{1, 3, 4}, {2, 4, 2}}, CALL(bmm(x[0], x[1])), "equally many"}}},

      {"outer",
       {{{{3}, {4}}, CALL(outer(x[0], x[1]))}},
       {{{doubles({1, 2}), doubles({3, 5})},
         CALL(outer(x[0], x[1])),
         doubles({3, 5, 6, 10}, {2, 2})}},
       {{{{3, 1}, {4}}, CALL(outer(x[0], x[1])), "two vectors"}}},

      {"matmul",
       {{{{3, 5}, {5, 4}}, product},
        {{{5}, {5}}, product},
        {{{5}, {2, 5, 3}}, product},
        {{{2, 3, 5}, {5}}, product},
        {{{2, 3, 5}, {5, 4}}, product},
        {{{3, 5}, {2, 5, 4}}, product},
        {{{2, 1, 3, 2}, {3, 2, 4}}, product},
        {{{4, 1}, {1, 3}}, product},
        {{{3, 0}, {0, 4}}, product},
        {{{0, 3, 2}, {1, 2, 4}}, product},
        {{{3, 3}}, CALL(matmul(x[0], x[0]))},
        {{{3}, {3, 2}}, CALL(matmul(broadcast_to(x[0], {4, 3}), x[1]))},
        {{{4, 3}, {4, 2}}, CALL(sum(matmul(transpose(x[0], 0, 1), x[1])))},
        {{{2, 520, 7}, {2, 7, 390}}, product},
        {{{103, 1301}, {1301, 67}}, product}},
       {{{a, b}, product, ab}, {{doubles({1, 2}), b}, product, doubles({19, 22})}},
       {{{{32, 8}, {12, 8}},
         product,
         "matmul: cannot multiply [32, 8] by [12, 8]: inner sizes 8 and 12 differ"},
        {{{2, 1, 1}, {3, 1, 1}}, product, "cannot broadcast"},
        {{{2, 2}}, CALL(matmul(x[0], a)), "cannot mix float32 and float64"}}},

      linear_record(a, b),

      {"einsum",
       {{{{2, 3, 2, 4}, {2, 5, 2, 4}}, summed("bqhd,bkhd->bhqk")},
        {{{2, 3, 4}, {4, 2, 3}}, summed("abc,cde->abde")},
        {{{3}, {4}}, summed("i,j->ji")},
        {{{3, 2}, {2, 4}}, summed("ij,jk->")},
        {{{3, 2, 3}, {2}}, summed("iji,j->i")},
        {{{2, 1, 3, 2}, {3, 2, 2}}, summed("...ij,...jk->...ik")},
        {{{3, 1}, {3, 4}}, summed("ij,ij->i")},
        {{{0, 2}, {2, 3}}, summed("ij,jk")}},
       {{{a, b}, summed("ij,jk->ik"), ab},
        {{a, b}, summed("kj, ji"), ab.transpose(0, 1)},
        {{a, b}, summed("ij,ij"), doubles({70}, {})},
        {{a, b}, summed("ii,jk->k"), doubles({60, 70})},
        {{a, doubles({1, 10})}, summed("...i,i"), doubles({21, 43})},
        {{a, doubles({1, 10})}, summed("i...,...->...i"), doubles({1, 3, 20, 40}, {2, 2})}},
       {{{{2, 3}, {4, 2}}, summed("ij,jk->ik"), "sizes 3 and 4 differ"},
        {{{2, 3}, {3}}, summed("ijk,j->i"), "does not fit"},
        {{{2}, {2}}, summed("i,i->z"), "in no operand"},
        {{{2}, {2}}, summed("i->i"), "two operands"},
        {{{2}, {2}}, summed("i,i,i->i"), "is not of the form"}}},
  };
}

}  // namespace tapegrad::testing
