#include "ops/op_record.h"

#include <cmath>

#include "tapegrad/core/random.h"

namespace tapegrad::testing {
namespace {

constexpr double kHidden = -double{INFINITY};

OpRecord softmax_record(const std::string& name, Variable (*op)(const Variable&, int),
                        const Values& expected, double none, double certain) {
  return {name,
          {{{{3, 7}}, CALL(op(x[0], -1))},
           {{{2, 3, 4}}, CALL(op(x[0], 0))},
           {{{0, 3}}, CALL(op(x[0], 1))},
           {{{3, 0}}, CALL(op(x[0], 1))},
           {{{37, 1001}}, CALL(op(x[0], 1)), -20, 20}},
          {{{doubles({-1.5, 0.25, 2})}, CALL(op(x[0], 0)), doubles(expected)},
           {{doubles({9998.5, 10000.25, 10002})}, CALL(op(x[0], 0)), doubles(expected)},
           {{doubles({kHidden, kHidden, kHidden, -1e4}, {2, 2})},
            CALL(op(x[0], 1)),
            doubles({none, none, none, certain}, {2, 2})}},
          {{{{3}}, CALL(op(x[0], 1)), name + ": axis 1 is out of range"}}};
}

OpRecord cross_entropy_record() {
  const Tensor logits = doubles({1, 2, 3, 0, 0, 5, 2, -1, 0}, {3, 3});
  const Tensor targets = ints({0, -100, 2});
  const Tensor weight = doubles({1, 2, 3});
  const auto loss = [=](const CrossEntropyOptions& options) -> Call {
    return CALL(cross_entropy(x[0], targets, options));
  };
  return {"cross_entropy",
          {{{{3, 3}}, loss({})},
           {{{3, 3}}, loss({.weight = weight, .label_smoothing = 0.2})},
           {{{3, 3}}, loss({.weight = weight, .reduction = Reduction::kNone})},
           {{{3, 1001}}, loss({.label_smoothing = 0.1, .reduction = Reduction::kSum}), -20, 20},
           {{{2, 3}}, CALL(cross_entropy(x[0], ints({1, 1}), {.ignore_index = 1}))},
           {{{0, 3}}, CALL(cross_entropy(x[0], ints({})))}},
          {{{logits}, loss({.reduction = Reduction::kNone}), doubles({2.407606, 0, 2.169846})},
           {{logits}, loss({}), doubles({2.288726}, {})},
           {{logits}, loss({.weight = weight, .label_smoothing = 0.2}), doubles({2.1078407}, {})},
           {{logits}, CALL(cross_entropy(x[0], ints({-100, -100, -100}))), doubles({0}, {})},
           {{doubles({-1e4, 1e4, kHidden}, {1, 3})},
            CALL(cross_entropy(x[0], ints({0}))),
            doubles({2e4}, {})}},
          {{{{3, 2}}, loss({}), "index 2 is out of range for size 2"},
           {{{2, 3}}, loss({}), "got [2, 3] and [3]"},
           {{{3, 4}}, loss({.weight = weight}), "do not fit 4 classes"}}};
}

}  // namespace

OpRecords network_records() {
  const Tensor three = doubles({-1.5, 0.25, 2});
  const Tensor soft = doubles({1, 0, 0.5});
  const Call fused_norm = CALL(layer_norm(x[0], x[1], x[2], {.dropout = 0.3, .residual = x[3]}));
  return {
      softmax_record("softmax", softmax, {0.025081481, 0.14433396, 0.83058456}, 0, 1),
      softmax_record("log_softmax", log_softmax, {-3.6856255, -1.9356255, -0.18562553}, kHidden, 0),
      cross_entropy_record(),

      {"gated",
       {{{{3, 8}}, CALL(gated(x[0], Activation::kGelu))},
        {{{2, 3, 2}}, CALL(gated(x[0], Activation::kGeluTanh))},
        {{{6}}, CALL(gated(x[0], Activation::kRelu))},
        {{{0, 4}}, CALL(gated(x[0], Activation::kGelu))},
        {{{3, 8}, {5, 4}}, CALL(linear(gated(x[0], Activation::kTanh), x[1]))},
        {{{37, 2306}}, CALL(gated(x[0], Activation::kGelu))}},
       {{{doubles({1, -1, 2, 3})},
         CALL(gated(x[0], Activation::kGelu)),
         doubles({2 * 0.84134475, 3 * -0.15865525})}},
       {{{{3}}, CALL(gated(x[0], Activation::kGelu)), "no two halves"},
        {{{4}}, CALL(gated(x[0], Activation::kNone)), "needs an activation"}}},

      {"dropout",
       {{{{3, 7}}, CALL(dropout(x[0], 0.4))},
        {{{0}}, CALL(dropout(x[0], 0.4))},
        {{{37, 1001}}, CALL(dropout(x[0], 0.1))}},
       // cuRAND's first words for seed 0 are 0.40, 0.88, 0.74 and 0.61 of 2^32.
       {{{doubles({1, 2, 3, 4})}, CALL(manual_seed(0), dropout(x[0], 0.75)), doubles({0, 8, 0, 0})},
        {{doubles({1, 2, 3, 4})}, CALL(manual_seed(0), dropout(x[0], 0.5)), doubles({0, 4, 6, 8})},
        {{three}, CALL(dropout(x[0], 1)), doubles({0, 0, 0})}},
       {{{{3}}, CALL(dropout(x[0], 1.5)), "from 0 to 1"}}},

      {"layer_norm",
       {{{{2, 3, 5}}, CALL(layer_norm(x[0], {}, {}))},
        {{{3, 7}, {7}, {7}}, CALL(layer_norm(x[0], x[1], x[2]))},
        {{{3, 7}, {7}, {2, 7}}, CALL(linear(layer_norm(x[0], x[1], {}), x[2]))},
        {{{3, 7}, {3, 7}}, CALL(layer_norm(x[0], {}, {}, {.residual = x[1]}))},
        {{{3, 7}}, CALL(layer_norm(x[0], {}, {}, {.dropout = 0.3, .residual = x[0]}))},
        {{{3, 7}, {7}, {7}, {3, 7}}, fused_norm},
        {{{0, 7}, {7}, {7}, {0, 7}}, fused_norm},
        {{{70, 771}, {771}, {771}, {70, 771}}, fused_norm}},
       {{{three, doubles({1, 2, 3}), doubles({0.1, 0.2, 0.3}), doubles({1, 0, 1})},
         CALL(layer_norm(x[0], x[1], x[2], {.epsilon = 1e-2, .residual = x[3]})),
         doubles({-0.8394703, -0.68420734, 4.4447219})},
        {{doubles({9999, 10001})},
         CALL(layer_norm(x[0], {}, {}, {.epsilon = 0})),
         doubles({-1, 1})}},
       {{{{3, 7}, {3}}, CALL(layer_norm(x[0], x[1], {})), "a weight or bias of [3]"},
        {{{3, 7}, {7}}, CALL(layer_norm(x[0], {}, {}, {.residual = x[1]})), "a residual of [7]"}}},

      {"binary_cross_entropy_with_logits",
       {{{{2, 3}, {2, 3}},
         CALL(binary_cross_entropy_with_logits(x[0], x[1], {.pos_weight = soft}))},
        {{{3}}, CALL(binary_cross_entropy_with_logits(x[0], soft)), -100, 100}},
       {{{three},
         CALL(binary_cross_entropy_with_logits(
             x[0], soft, {.pos_weight = doubles({3}), .reduction = Reduction::kNone})),
         doubles({5.1042398, 0.82593942, 1.253856})}},
       {{{{3, 1}}, CALL(binary_cross_entropy_with_logits(x[0], soft)), "the targets are [3]"}}},

      {"binary_cross_entropy",
       {{{{2, 3}, {2, 3}}, CALL(binary_cross_entropy(x[0], x[1])), 0.05, 0.95}},
       {{{doubles({0, 0.25, 0.9})},
         CALL(binary_cross_entropy(x[0], soft, Reduction::kNone)),
         doubles({100, 0.28768207, 1.2039728})}},
       {{{},
         CALL(static_cast<void>(x), binary_cross_entropy(three, soft)),
         "must be from 0 to 1"}}},

      {"mse_loss",
       {{{{2, 3}, {2, 3}}, CALL(mse_loss(x[0], x[1]))}},
       {{{three}, CALL(mse_loss(x[0], soft, Reduction::kSum)), doubles({8.5625}, {})}},
       {{{{3, 1}},
         CALL(mse_loss(x[0], soft)),
         "the predictions are [3, 1], but the targets are [3]"}}},
  };
}

}  // namespace tapegrad::testing
