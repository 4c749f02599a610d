#include "tapegrad/ops/lstm.h"

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/precision.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/matmul.h"

namespace tapegrad {
namespace {

using kernels::backend_of;
using kernels::Lifetime;

void check_lstm(const Variable& x, const TimeSteps& steps, const LstmWeights& weights,
                const LstmState& initial) {
  require_same_floats(
      "lstm", {x, weights.input, weights.hidden, weights.bias, initial.hidden, initial.cell});
  const Shape& square = weights.hidden.shape();
  require(square.rank() == 2 && square[1] > 0 && square[0] == kernels::Lstm::kGates * square[1],
          "lstm: the hidden weight must be [4 * width, width], got {}", square);
  require(x.rank() == 2 && x.size(0) == steps.tokens(),
          "lstm: the steps have {} tokens, so the input must be [{}, inputs], got {}",
          steps.tokens(), steps.tokens(), x.shape());
  require(weights.input.shape() == Shape{square[0], x.size(1)},
          "lstm: an input weight of {} does not fit an input of {} and a hidden weight of {}",
          weights.input.shape(), x.shape(), square);
  if (weights.bias.defined()) {
    require(weights.bias.shape() == Shape{square[0]},
            "lstm: a bias of {} does not fit a hidden weight of {}", weights.bias.shape(), square);
  }
  require(initial.hidden.defined() == initial.cell.defined(),
          "lstm: an initial state needs both its hidden and its cell part");
  const Shape state{steps.batch(), square[1]};
  for (const Variable& part : {initial.hidden, initial.cell}) {
    if (!part.defined()) continue;
    require(part.shape() == state, "lstm: the initial state must be {}, got {}", state,
            part.shape());
  }
}

/// The tokens that meet a state which need not be zero.
TimeSteps::Rows recurrent_rows(const kernels::Lstm& layer) {
  const int64_t skipped = layer.from_zero && layer.steps.count() > 0 ? layer.rows(0).count : 0;
  return {layer.reverse ? 0 : skipped, layer.steps.tokens() - skipped};
}

/// The recurrence. It writes over `gates`, the inputs' share of them, which nothing else may read.
LstmResult recur(const Variable& gates, const Variable& weight, const LstmState& initial,
                 const kernels::Lstm& layer) {
  const Op op("lstm");
  const TensorOptions options = gates.options();
  const Shape state_shape{layer.steps.batch(), weight.size(1)};
  const Shape output_shape{layer.steps.tokens(), weight.size(1)};
  const std::array inputs{gates, weight, initial.hidden, initial.cell};
  const auto copy_or_zeros = [=](const Tensor& state) {
    return state.defined() ? kernels::clone(state, options.dtype) : zeros(state_shape, options);
  };

  if (layer.lifetime == Lifetime::kOneCall) weight.value().storage()->drop_cached_copies();
  const Tensor matrix = kernels::contiguous(kernels::converted(weight.value(), options.dtype));
  const kernels::LstmCarry carry{copy_or_zeros(layer.from_zero ? Tensor() : initial.hidden.value()),
                                 copy_or_zeros(layer.from_zero ? Tensor() : initial.cell.value())};
  kernels::LstmTrace trace{.gates = gates.value()};
  if (wants_grad(inputs)) {
    trace.before = {Tensor::empty(output_shape, options), Tensor::empty(output_shape, options)};
  }
  const Tensor out = Tensor::empty(output_shape, options);
  backend_of(out).lstm(layer, matrix, trace, carry, out);
  const int64_t flops = 2 * recurrent_rows(layer).count * matrix.numel();
  Op::count_flops(flops);

  const auto backward = [=, matrix = Saved(matrix)](std::span<const Tensor> grads,
                                                    GradSinks sinks) {
    const Tensor grad =
        grads[0].defined() ? kernels::contiguous(grads[0]) : zeros(output_shape, options);
    const kernels::LstmCarry state_grad{copy_or_zeros(grads[1]), copy_or_zeros(grads[2])};
    backend_of(grad).lstm_backward(layer, *matrix, trace, grad, state_grad);
    Op::count_flops(flops);

    sinks[0].add(trace.gates);
    if (sinks[1]) {
      const TimeSteps::Rows rows = recurrent_rows(layer);
      sinks[1].add(matmul(trace.gates.slice(0, rows.first, rows.end()).transpose(0, 1),
                          trace.before.hidden.slice(0, rows.first, rows.end())));
    }
    sinks[2].add(state_grad.hidden);
    sinks[3].add(state_grad.cell);
  };
  const auto results = record_outputs(op, {out, carry.hidden, carry.cell}, inputs, backward);
  return {results[0], {results[1], results[2]}};
}

}  // namespace

LstmResult lstm(const Variable& x, const TimeSteps& steps, const LstmWeights& weights,
                const LstmState& initial, Direction direction) {
  check_lstm(x, steps, weights, initial);
  const Precision asked = PrecisionScope::current();
  const PrecisionScope scope(asked == Precision::kBFloat16 ? Precision::kFloat32 : asked);
  return recur(
      linear(x, weights.input, weights.bias), weights.hidden, initial,
      {.steps = steps,
       .reverse = direction == Direction::kReverse,
       .from_zero = !initial.hidden.defined(),
       .lifetime = Tape::current() != nullptr ? Lifetime::kOneCall : Lifetime::kManyCalls});
}

}  // namespace tapegrad
