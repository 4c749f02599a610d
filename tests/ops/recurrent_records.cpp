#include "ops/op_record.h"

namespace tapegrad::testing {
namespace {

using Lengths = std::vector<int64_t>;

/// The inputs are x and both weights, then perhaps a bias, and then perhaps a state.
LstmResult run_lstm(Inputs x, const Lengths& lengths, Direction direction) {
  x.resize(6);
  return lstm(x[0], TimeSteps(lengths), {x[1], x[2], x[3]}, {x[4], x[5]}, direction);
}

/// The output, the last hidden state and the last cell, one below the other.
Call all_of_lstm(const Lengths& lengths, Direction direction = Direction::kForward) {
  return [=](const Inputs& x) {
    const auto [output, state] = run_lstm(x, lengths, direction);
    return concat({output, state.hidden, state.cell});
  };
}

/// The shapes of the first `count` inputs.
std::vector<Shape> lstm_shapes(const Lengths& lengths, int64_t inputs, int64_t width, int count) {
  const TimeSteps steps(lengths);
  std::vector<Shape> shapes{{steps.tokens(), inputs}, {4 * width, inputs},
                            {4 * width, width},       {4 * width},
                            {steps.batch(), width},   {steps.batch(), width}};
  shapes.resize(count);
  return shapes;
}

}  // namespace

OpRecords recurrent_records() {
  using enum Direction;
  const auto sample = [](const Lengths& lengths, int64_t inputs, int64_t width, int count,
                         Direction direction, double bound = 1) -> Sample {
    return {lstm_shapes(lengths, inputs, width, count), all_of_lstm(lengths, direction), -bound,
            bound};
  };
  const auto wrong = [](int input, const Shape& shape, const std::string& message) -> Refusal {
    std::vector<Shape> shapes = lstm_shapes({2, 1}, 3, 2, 6);
    shapes[input] = shape;
    return {shapes, all_of_lstm({2, 1}), message};
  };
  const Lengths ragged{1, 3, 0, 2};
  // More rows than a tile, and more units than a block, with a part of each left over.
  const Lengths many{4, 1, 2, 4, 3, 1, 0, 2, 1, 4, 1, 3, 2, 1};
  const std::vector<Tensor> known{
      doubles({1, -2, 0.5}, {3, 1}),       doubles({0.5, -0.25, 1, 0.75}, {4, 1}),
      doubles({-1, 0.5, 0.25, 2}, {4, 1}), doubles({0.1, 0.2, -0.3, 0.4}),
      doubles({0.5, -0.5}, {2, 1}),        doubles({1, 2}, {2, 1})};
  return {{"lstm",
           {sample(ragged, 2, 3, 6, kForward),
            sample(ragged, 2, 3, 6, kReverse),
            sample(ragged, 2, 3, 4, kReverse),
            sample({2, 2}, 3, 2, 3, kForward),
            sample({1}, 1, 1, 4, kForward),
            sample({0, 0}, 2, 2, 6, kForward),
            sample({}, 2, 2, 4, kReverse),
            {lstm_shapes(ragged, 2, 2, 6), CALL(run_lstm(x, ragged, kForward).output), -1, 1},
            {lstm_shapes(ragged, 2, 2, 6), CALL(run_lstm(x, ragged, kReverse).state.cell), -1, 1},
            sample(many, 5, 70, 6, kReverse, 0.3),
            sample(many, 5, 70, 4, kForward, 0.3)},
           {{known, all_of_lstm({2, 1}),
             doubles({0.64402212, 0.074014624, 0.53019167, 0.53019167, 0.074014624, 0.6893454,
                      0.82620057},
                     {7, 1})},
            {known, all_of_lstm({2, 1}, kReverse),
             doubles({0.57488547, 0.074014624, 0.53056629, 0.57488547, 0.074014624, 0.75459015,
                      0.82620057},
                     {7, 1})}},
           {wrong(0, {4, 3}, "the steps have 3 tokens"),
            wrong(1, {8, 4}, "an input weight of [8, 4]"),
            wrong(2, {2, 8}, "must be [4 * width, width], got [2, 8]"),
            wrong(3, {2}, "a bias of [2]"),
            wrong(5, {1, 2}, "must be [2, 2], got [1, 2]"),
            {lstm_shapes({2, 1}, 3, 2, 5), all_of_lstm({2, 1}), "both its hidden and its cell"},
            {lstm_shapes({2, 1}, 3, 2, 3), all_of_lstm({4, -1}), "cannot have length -1"}}}};
}

}  // namespace tapegrad::testing
