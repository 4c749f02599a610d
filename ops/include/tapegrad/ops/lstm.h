#pragma once

#include "tapegrad/autograd/variable.h"
#include "tapegrad/kernels/time_steps.h"

namespace tapegrad {

/// In PyTorch's order of gates: input, forget, candidate, output.
struct LstmWeights {
  Variable input;   ///< [4 * width, inputs]
  Variable hidden;  ///< [4 * width, width]
  Variable bias;    ///< [4 * width], or undefined
};

/// Both are defined, or neither, which stands for zeros.
struct LstmState {
  Variable hidden;
  Variable cell;
};

struct LstmResult {
  Variable output;  ///< The hidden state after each token.
  LstmState state;  ///< After each sequence's last token; in reverse, after its first.
};

enum class Direction { kForward, kReverse };

/// One layer of an LSTM in one direction, on an `x` of [tokens, inputs] that is laid out as `steps`
/// says. States are [batch, width], in the order of a step's rows. Mixed precision leaves it in
/// float32, since rounding errors would add up over time.
LstmResult lstm(const Variable& x, const TimeSteps& steps, const LstmWeights& weights,
                const LstmState& initial = {}, Direction direction = Direction::kForward);

}  // namespace tapegrad
