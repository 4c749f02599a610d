#pragma once

// The arguments of Backend's kernels. An optional tensor that is left out is undefined.

#include <array>
#include <cstdint>
#include <optional>

#include "tapegrad/core/tensor.h"
#include "tapegrad/kernels/attention.h"
#include "tapegrad/kernels/dropout_mask.h"
#include "tapegrad/kernels/time_steps.h"

namespace tapegrad::kernels {

enum class Unary {
  kAbs,
  kExp,
  kLog,
  kSqrt,
  kRsqrt,
  kTanh,
  kSigmoid,
  kSoftplus,
  kRelu,
  kGelu,
  kGeluTanh,
  kSilu,
  kSin,
  kCos,
  kErf,
  kLog1p,
  kFloor,
  kRound,
  kSign,
  kSquare,
  kCube,
};

/// Whether the derivative is computed from the function's output rather than from its input.
constexpr bool derivative_uses_output(Unary op) {
  using enum Unary;
  return op == kExp || op == kSqrt || op == kRsqrt || op == kTanh || op == kSigmoid || op == kRelu;
}

enum class Binary {
  kAdd,
  kSubtract,
  kMultiply,
  kMaximum,  ///< This and the next pass on a NaN.
  kMinimum,
  kRemainder,  ///< This and the next follow Python. An integer divisor is not zero.
  kFloorDivide,
  kDivide,  ///< This and the rest are for floats only.
  kPow,
  kLeakyRelu,  ///< The second operand is the slope.
};
enum class Comparison { kEqual, kNotEqual, kLess, kLessEqual };
enum class Reduction { kSum, kSumOfSquares, kMax, kMin };

/// What combines the results of reducing the parts of a line.
constexpr Reduction across_parts(Reduction op) {
  return op == Reduction::kSumOfSquares ? Reduction::kSum : op;
}

enum class Order { kAscending, kDescending };
enum class Softmax { kPlain, kLog };
enum class Write { kOverwrite, kAccumulate };
enum class Rotation { kForward, kInverse };

/// How long the right operand of a product stays as it is. A backend may pack a long-lived operand,
/// and cache the copy with its Storage. That never changes a result.
enum class Lifetime { kOneCall, kManyCalls };

/// What a matrix product does with its result while that is still in cache.
struct Epilogue {
  Write write = Write::kOverwrite;  ///< kAccumulate excludes a bias and an activation.
  Tensor bias;                      ///< [columns]
  std::optional<Unary> activation;
  Tensor pre_activation;  ///< Receives the activation's input.
  /// [rows]. Receives the sum of each row of a left operand that is one matrix. In the product
  /// that gives a weight's gradient, that is the gradient of its bias.
  Tensor row_sums;
};

/// `normalize(dropout(x) + residual) * weight + bias`, by rows.
struct LayerNorm {
  Tensor x;  ///< [rows, width]
  Tensor residual;
  DropoutMask dropout;
  Tensor weight;
  Tensor bias;
  double epsilon = 0;
};

/// What LayerNorm's backward needs from its forward.
struct LayerNormState {
  Tensor normalized;   ///< [rows, width]
  Tensor inverse_std;  ///< [rows]
};

struct LayerNormGradients {
  Tensor residual;  ///< The sum's gradient, which is also x's when dropout is off.
  Tensor x;         ///< Only when dropout is on.
  Tensor weight;
  Tensor bias;
};

/// One layer of an LSTM, in one direction.
struct Lstm {
  /// Input, forget, candidate and output, in that order.
  static constexpr int64_t kGates = 4;

  TimeSteps steps;
  bool reverse = false;
  /// The first state is zero and needs no gradient, so its products can be left out.
  bool from_zero = false;
  Lifetime lifetime = Lifetime::kOneCall;  ///< Of the weight.

  /// The rows of the time step that is computed after `turn` others.
  TimeSteps::Rows rows(int64_t turn) const {
    return steps.rows(reverse ? steps.count() - 1 - turn : turn);
  }
};

/// What an LSTM carries from one step to the next, or its gradient. Both are [rows, width].
struct LstmCarry {
  Tensor hidden;
  Tensor cell;
};

/// What an LSTM's backward needs from its forward.
struct LstmTrace {
  Tensor gates;      ///< [tokens, 4 * width]
  LstmCarry before;  ///< The state before each token.
};

struct CrossEntropy {
  Tensor logits;         ///< [rows, classes]
  Tensor targets;        ///< [rows], int64
  Tensor class_weights;  ///< [classes]
  int64_t ignore_index = 0;
  double label_smoothing = 0;
};

/// `values * scale`, for a scalar that may be left out: a gradient with its pending clip factor.
struct Scaled {
  Tensor values;
  Tensor scale;
};

/// One step for one parameter.
struct Update {
  Tensor value;
  Scaled grad;
  /// With these, `value` is [rows, width] and only `rows` change. `grad` has those of them
  /// that `grad_rows` lists, and the others' gradient is zero. Both lists are ascending.
  Tensor rows;
  Tensor grad_rows;
  /// AdamW has both. SGD has the first, if it has momentum.
  std::array<Tensor, 2> moments;
  /// Only on a GPU: the bfloat16 copy of `value`, if products have made one. It gets the new
  /// values.
  Tensor rounded;
  double learning_rate = 0;
  double weight_decay = 0;
  int64_t step = 0;  ///< From 1.
};

struct Sgd {
  double momentum = 0;
  bool nesterov = false;
};

struct AdamW {
  double beta1 = 0;
  double beta2 = 0;
  double epsilon = 0;
  /// Otherwise weight decay is an L2 penalty, which joins the gradient, as in Adam.
  bool decoupled = true;
};

}  // namespace tapegrad::kernels
