#include "ops/op_record.h"

#include <cmath>

namespace tapegrad::testing {

OpRecords loss_records() {
  const Tensor scores = doubles({-1, -2, -3, -HUGE_VAL, -5, -6}, {3, 2});
  const Tensor classes = ints({1, -100, 0});
  const Tensor weights = doubles({2, 0.5});
  const CrossEntropyOptions summed{.weight = weights, .reduction = Reduction::kSum};
  return {
      {"nll_loss",
       {{{{3, 2}}, CALL(nll_loss(x[0], classes))},
        {{{3, 2}}, CALL(nll_loss(x[0], classes, {.weight = weights}))}},
       {{{scores}, CALL(nll_loss(x[0], classes)), doubles({3.5}, {})},
        {{scores}, CALL(nll_loss(x[0], classes, {.weight = weights})), doubles({4.4}, {})},
        {{scores}, CALL(nll_loss(x[0], ints({1, 1, 1}), {.ignore_index = 1})), doubles({0}, {})}},
       {{{{3, 2}}, CALL(nll_loss(x[0], ints({0, 1, 2}))), "index 2 is out of range"}}},

      {"soft_cross_entropy",
       {{{{3, 2}, {3, 2}}, CALL(soft_cross_entropy(x[0], x[1], {.label_smoothing = 0.2}))},
        {{{3, 2}, {3, 2}}, CALL(soft_cross_entropy(x[0], x[1], summed))}},
       {{{doubles({0, std::log(3)}, {1, 2}), doubles({0.5, 0.5}, {1, 2})},
         CALL(soft_cross_entropy(x[0], x[1])),
         doubles({0.83698822}, {})}},
       {{{{3, 2}, {3}}, CALL(soft_cross_entropy(x[0], x[1])), "probabilities of that shape"}}},

      {"kl_div",
       {{{{3, 4}, {3, 4}}, CALL(kl_div(x[0], x[1])), 0.1, 1},
        {{{3, 4}, {3, 4}}, CALL(kl_div(x[0], x[1], {.log_target = true}))}},
       {{{doubles({-1, -HUGE_VAL}), doubles({0.5, 0})},
         CALL(kl_div(x[0], x[1], {.reduction = Reduction::kNone})),
         doubles({0.15342641, 0})}},
       {{{{3, 1}, {3}}, CALL(kl_div(x[0], x[1])), "but the targets are"}}},

      {"l1_loss",
       {{{{3, 4}, {3, 4}}, CALL(l1_loss(x[0], x[1]))}},
       {{{doubles({1, 2}), doubles({4, 1})}, CALL(l1_loss(x[0], x[1])), doubles({2}, {})}}},

      {"rms_norm",
       {{{{2, 3, 5}, {5}}, CALL(rms_norm(x[0], x[1], 0.01))}, {{{3, 5}}, CALL(rms_norm(x[0], {}))}},
       {{{doubles({1, 7, 0, 0}, {2, 2}), doubles({10, 5})},
         CALL(rms_norm(x[0], x[1])),
         doubles({2, 7, 0, 0}, {2, 2})}},
       {{{{3, 5}, {3}}, CALL(rms_norm(x[0], x[1])), "does not fit"}}},

      {"cosine_similarity",
       {{{{2, 1, 5}, {3, 5}}, CALL(cosine_similarity(x[0], x[1], -1))},
        {{{3, 4}, {3, 1}}, CALL(cosine_similarity(x[0], x[1], 0))}},
       {{{doubles({3, 4, 0, 0}, {2, 2}), doubles({2, 0})},
         CALL(cosine_similarity(x[0], x[1])),
         doubles({0.6, 0})},
        {{doubles({1, 7}), doubles({-3})},
         CALL(cosine_similarity(unsqueeze(x[0], 0), x[1])),
         doubles({-0.8})}}},
  };
}

}  // namespace tapegrad::testing
