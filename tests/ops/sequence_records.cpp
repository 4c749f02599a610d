#include "ops/op_record.h"

#include <cmath>

#include "tapegrad/kernels/creation.h"

namespace tapegrad::testing {
namespace {

using Lengths = std::vector<int64_t>;

Call attend(const Lengths& queries, const Lengths& keys, const AttentionOptions& options = {}) {
  return CALL(attention(x[0], x[1], x[2], Sequences(queries), Sequences(keys), options));
}

/// The last inputs are the biases of `sides`: "q", "k" or "qk".
Call attend_with_bias(const Lengths& queries, const Lengths& keys, const Tensor& buckets,
                      const std::string& sides, const AttentionOptions& options = {}) {
  return [=](const Inputs& x) {
    AttentionOptions biased = options;
    biased.bias = {buckets, sides.starts_with('q') ? x[3] : Variable(),
                   sides.ends_with('k') ? x.back() : Variable()};
    return attend(queries, keys, biased)(x);
  };
}

OpRecord attention_record() {
  const Tensor buckets = ints({0, 1, 1, 2, 3});
  const Shape wide{170, 2, 70};
  const std::vector<Shape> self(3, {7, 2, 3});
  const std::vector<Shape> cross{{6, 2, 3}, {7, 2, 3}, {7, 2, 3}};
  const std::vector<Tensor> known{doubles({1, 0, 0, 2, 1, 1}, {3, 1, 2}),
                                  doubles({1, 2, 0, 1, -1, 0}, {3, 1, 2}),
                                  doubles({1, 0, 0, 1, 2, 2}, {3, 1, 2})};
  const Tensor causal = doubles({1, 0, 0.80442968, 0.19557032, 0.85869466, 0.27747043}, {3, 1, 2});
  return {
      "attention",
      {{self, attend({4, 0, 1, 2}, {4, 0, 1, 2})},
       {self, attend({4, 3}, {4, 3}, {.causal = true, .dropout = 0.3, .scale = 0.7})},
       {cross, attend({1, 2, 0, 3}, {4, 0, 2, 1}, {.dropout = 0.2})},
       {cross, attend({2, 4}, {5, 2}, {.causal = true})},
       {std::vector<Shape>(3, {0, 2, 3}), attend({}, {})},
       {std::vector<Shape>(3, {130, 2, 64}), attend({101, 29}, {101, 29}, {.dropout = 0.1})},
       {{{3, 1, 70}, {40, 1, 70}, {40, 1, 70}}, attend({1, 2}, {33, 7})},
       {{{55, 1, 21}, {300, 1, 21}, {300, 1, 21}},
        attend({55}, {300}, {.causal = true, .dropout = 0.1})},
       {self, attend({5, 2}, {5, 2}, {.dropout = 0.2, .window = 1})},
       {cross, attend({5, 1}, {2, 5}, {.window = 0})},
       {cross, attend({2, 4}, {5, 2}, {.causal = true, .window = 2})},
       {{wide, wide, wide}, attend({161, 9}, {161, 9}, {.dropout = 0.1, .window = 20})},
       {{{150, 1, 8}, {20, 1, 8}, {20, 1, 8}}, attend({150}, {20}, {.window = 3})},
       {{{150, 1, 8}, {20, 1, 8}, {20, 1, 8}}, attend({150}, {20}, {.causal = true})},
       {{{7, 2, 3}, {7, 2, 3}, {7, 2, 3}, {1, 2, 4}},
        attend_with_bias({5, 0, 2}, {5, 0, 2}, buckets, "q")},
       {{{6, 2, 3}, {7, 2, 3}, {7, 2, 3}, {7, 2, 4}},
        attend_with_bias({2, 4}, {5, 2}, buckets, "k", {.causal = true})},
       {{{6, 2, 3}, {7, 2, 3}, {7, 2, 3}, {6, 2, 4}, {7, 2, 5}},
        attend_with_bias({1, 5}, {3, 4}, buckets, "qk", {.dropout = 0.2, .scale = 0.7})},
       {{wide, wide, wide, {170, 2, 4}, {170, 2, 4}},
        attend_with_bias({161, 9}, {161, 9}, buckets, "qk", {.dropout = 0.1, .window = 40})}},
      {{known, attend({2, 1}, {2, 1}),
        doubles({0.66976155, 0.33023845, 0.80442968, 0.19557032, 2, 2}, {3, 1, 2})},
       {known, attend({3}, {3}, {.causal = true}), causal},
       {{known[0].slice(0, 1, 3), known[1], known[2]},
        attend({2}, {3}, {.causal = true}),
        causal.slice(0, 1, 3)},
       {known, attend({2, 1}, {0, 3}), doubles({0, 0, 0, 0, 0.85869466, 0.27747043}, {3, 1, 2})},
       {known, attend({3}, {3}, {.window = 0}), known[2]},
       {known, attend({3}, {3}, {.scale = 0, .window = 1}),
        doubles({0.5, 0.5, 1, 1, 1, 1.5}, {3, 1, 2})},
       // Keys to the right weigh three times as much, and the first key double if it is to the
       // left.
       {{zeros({3, 1, 2}), known[1], known[2], doubles({0, 0, std::log(3)}, {1, 1, 3}),
         doubles({std::log(2), 0, 0, 0, 0, 0, 0, 0, 0}, {3, 1, 3})},
        attend_with_bias({3}, {3}, ints({0, 1, 2}), "qk", {.scale = 1}),
        doubles({1, 9.0 / 7, 8.0 / 6, 7.0 / 6, 1, 0.75}, {3, 1, 2})}},
      {{self, attend({6}, {7}), "the sequences have 6 queries"},
       {self, attend({7}, {3, 4}), "1 query sequences, but 2"},
       {{{7, 2, 3}, {7, 3, 2}, {7, 3, 2}}, attend({7}, {7}), "same heads"},
       {self, attend({7}, {7}, {.window = -1}), "a window cannot be -1"},
       {self, attend({7}, {7}, {.bias = {buckets}}), "buckets need a bias"},
       {{{7, 2, 3}, {7, 2, 3}, {7, 2, 3}, {7, 2, 3}},
        attend_with_bias({7}, {7}, buckets, "q"),
        "index 3 is out of range for size 3"},
       {{{7, 2, 3}, {7, 2, 3}, {7, 2, 3}, {2, 2, 4}},
        attend_with_bias({7}, {7}, buckets, "k"),
        "a bias of [2, 2, 4]"},
       {{{7, 2, 3}, {7, 2, 3}, {7, 2, 3}, {1, 2, 4}},
        attend_with_bias({7}, {7}, ints({0, 1}), "q"),
        "from -n to n"}}};
}

Call rotate(const Tensor& positions, int64_t head_size, double base = 10000) {
  return CALL(rotary_embedding(x[0], RotaryAngles(positions, head_size, base)));
}

OpRecord rotary_record() {
  return {"rotary_embedding",
          {{{{3, 2, 6}}, rotate(ints({0, 5, 1}), 6)},
           {{{0, 2, 6}}, rotate(ints({}), 6)},
           {{{300, 3, 70}}, rotate(arange(300), 70, 160000)},
           // Backward has to turn the input again, for the product.
           {{{3, 2, 6}, {3, 2, 6}}, CALL(rotate(arange(3), 6)(x) * x[1])}},
          // The angles are 2 and 2 / 4.
          {{{doubles({1, 0, 0, 2}, {1, 1, 4})},
            rotate(ints({2}), 4, 16),
            doubles({std::cos(2), -2 * std::sin(0.5), std::sin(2), 2 * std::cos(0.5)}, {1, 1, 4})}},
          {{{{3, 2, 6}}, rotate(arange(2), 6), "for 2 positions and heads of 6"},
           {{{3, 2, 5}}, rotate(arange(3), 5), "a head of size 5"},
           {{{3, 2, 6}}, rotate(arange(3), 6, 0), "the base cannot be 0"}}};
}

OpRecord sum_sequences_record() {
  const auto add_up = [](const Lengths& lengths) -> Call {
    return CALL(sum_sequences(x[0], Sequences(lengths)));
  };
  return {"sum_sequences",
          {{{{6, 3}}, add_up({2, 0, 4})}, {{{0, 3}}, add_up({})}, {{{90, 301}}, add_up({1, 89})}},
          {{{doubles({1, 2, 4}, {3, 1})}, add_up({2, 0, 1}), doubles({3, 0, 4}, {3, 1})}},
          {{{{6, 3}}, add_up({5}), "for sequences of 5 tokens"}}};
}

}  // namespace

OpRecords sequence_records() {
  return {attention_record(), rotary_record(), sum_sequences_record()};
}

}  // namespace tapegrad::testing
