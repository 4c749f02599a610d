// A time step is a product from cuBLASLt and one kernel, with a thread for each unit of each row.

#include "cuda/cuda_backend.h"
#include "cuda/formulas.h"

namespace tapegrad::kernels::cuda {
namespace {

/// One time step's rows of a trace, and of the state that is carried through them.
struct LstmStep {
  int64_t rows;
  int64_t width;
  float* gates;
  float* hidden;
  float* cell;

  /// The first of the four gates of element `i`, which lie `width` apart.
  __device__ float* gates_of(int64_t i) const {
    return gates + i / width * Lstm::kGates * width + i % width;
  }
};

Tensor rows_of_step(const Tensor& x, TimeSteps::Rows rows) {
  return x.defined() ? x.slice(0, rows.first, rows.end()) : x;
}

LstmStep describe_step(const Call& call, const Tensor& gates, const LstmCarry& carry) {
  return {gates.size(0), carry.cell.size(1), call.out(gates), call.out(carry.hidden),
          call.out(carry.cell)};
}

__global__ void advance_cells(LstmStep step, float* old_hidden, float* old_cell, float* out) {
  const int64_t i = thread_index();
  if (i >= step.rows * step.width) return;
  if (old_cell != nullptr) {
    old_hidden[i] = step.hidden[i];
    old_cell[i] = step.cell[i];
  }
  float* gates = step.gates_of(i);
  const float input = gates[0] = sigmoid(gates[0]);
  const float forget = gates[step.width] = sigmoid(gates[step.width]);
  const float candidate = gates[2 * step.width] = std::tanh(gates[2 * step.width]);
  const float output = gates[3 * step.width] = sigmoid(gates[3 * step.width]);
  step.cell[i] = forget * step.cell[i] + input * candidate;
  out[i] = step.hidden[i] = output * std::tanh(step.cell[i]);
}

__global__ void differentiate_cells(LstmStep step, const float* old_cell, const float* grad) {
  const int64_t i = thread_index();
  if (i >= step.rows * step.width) return;
  float* gates = step.gates_of(i);
  const float input = gates[0];
  const float forget = gates[step.width];
  const float candidate = gates[2 * step.width];
  const float output = gates[3 * step.width];
  const float squashed = std::tanh(forget * old_cell[i] + input * candidate);

  const float hidden_grad = step.hidden[i] + grad[i];
  const float cell_grad = step.cell[i] + hidden_grad * output * (1 - squashed * squashed);
  gates[0] = cell_grad * candidate * input * (1 - input);
  gates[step.width] = cell_grad * old_cell[i] * forget * (1 - forget);
  gates[2 * step.width] = cell_grad * input * (1 - candidate * candidate);
  gates[3 * step.width] = hidden_grad * squashed * output * (1 - output);
  step.cell[i] = cell_grad * forget;
}

}  // namespace

void CudaBackend::lstm(const Lstm& layer, const Tensor& weight, const LstmTrace& trace,
                       const LstmCarry& carry, const Tensor& out) const {
  const Call call(out.device());
  for (int64_t turn = 0; turn < layer.steps.count(); ++turn) {
    const TimeSteps::Rows rows = layer.rows(turn);
    const Tensor gates = rows_of_step(trace.gates, rows);
    if (turn > 0 || !layer.from_zero) {
      matmul(carry.hidden.slice(0, 0, rows.count), weight.transpose(0, 1), layer.lifetime,
             {.write = Write::kAccumulate}, gates);
    }
    call.launch(rows.count * weight.size(1), advance_cells, describe_step(call, gates, carry),
                call.out(rows_of_step(trace.before.hidden, rows)),
                call.out(rows_of_step(trace.before.cell, rows)), call.out(rows_of_step(out, rows)));
  }
}

void CudaBackend::lstm_backward(const Lstm& layer, const Tensor& weight, const LstmTrace& trace,
                                const Tensor& grad, const LstmCarry& carry) const {
  const Call call(grad.device());
  for (int64_t turn = layer.steps.count() - 1; turn >= 0; --turn) {
    const TimeSteps::Rows rows = layer.rows(turn);
    const Tensor gates = rows_of_step(trace.gates, rows);
    call.launch(rows.count * weight.size(1), differentiate_cells, describe_step(call, gates, carry),
                call.in(rows_of_step(trace.before.cell, rows)), call.in(rows_of_step(grad, rows)));
    if (turn > 0 || !layer.from_zero) {
      matmul(gates, weight, layer.lifetime, {}, carry.hidden.slice(0, 0, rows.count));
    }
  }
}

}  // namespace tapegrad::kernels::cuda
