// The cell of an LSTM: all that a time step does besides its product, in one pass.

#if defined(TAPEGRAD_CPU_LSTM_CELL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_LSTM_CELL_INL_H
#undef TAPEGRAD_CPU_LSTM_CELL_INL_H
#else
#define TAPEGRAD_CPU_LSTM_CELL_INL_H
#endif

#include "cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::kernels::HWY_NAMESPACE {

/// Some neighbouring units of one sequence at one time step.
struct Cells {
  float* gates;
  int64_t gate_stride;
  float* hidden;
  float* cell;
  int64_t count;

  float* gate(int64_t index) const { return gates + index * gate_stride; }
};

/// States and gradients that fade over time would pass through the denormals, and slow down every
/// product that reads them. Two numbers that survive this have a normal product.
HWY_INLINE Floats drop_faded(Floats x) {
  return hn::IfThenZeroElse(hn::Abs(x) < splat(0x1p-63F), x);
}

/// Turns the gates' sums into their activations, and the state into the next one.
HWY_INLINE void advance(const Cells& cells, float* out) {
  for_each_vector(cells.count, [&](Lanes at) HWY_ATTR {
    const Floats input = drop_faded(sigmoid(at.load(cells.gate(0))));
    const Floats forget = drop_faded(sigmoid(at.load(cells.gate(1))));
    const Floats candidate = tanh(at.load(cells.gate(2)));
    const Floats output = drop_faded(sigmoid(at.load(cells.gate(3))));
    const Floats cell = drop_faded(hn::MulAdd(forget, at.load(cells.cell), input * candidate));
    const Floats hidden = drop_faded(output * tanh(cell));
    at.store(input, cells.gate(0));
    at.store(forget, cells.gate(1));
    at.store(candidate, cells.gate(2));
    at.store(output, cells.gate(3));
    at.store(cell, cells.cell);
    at.store(hidden, cells.hidden);
    at.store(hidden, out);
  });
}

/// Here the state is a gradient. Turns the activations into the gradients of the gates' sums, and
/// the cell's gradient into that of `old_cells`.
HWY_INLINE void differentiate(const Cells& cells, const float* old_cells, const float* grad) {
  for_each_vector(cells.count, [&](Lanes at) HWY_ATTR {
    const Floats one = splat(1);
    const Floats input = at.load(cells.gate(0));
    const Floats forget = at.load(cells.gate(1));
    const Floats candidate = at.load(cells.gate(2));
    const Floats output = at.load(cells.gate(3));
    const Floats old_cell = at.load(old_cells);
    const Floats squashed = tanh(hn::MulAdd(forget, old_cell, input * candidate));

    const Floats shown = (at.load(cells.hidden) + at.load(grad)) * output;
    const Floats cell_grad =
        hn::MulAdd(shown, hn::NegMulAdd(squashed, squashed, one), at.load(cells.cell));
    const Floats admitted = cell_grad * input;
    const Floats kept = drop_faded(cell_grad * forget);
    at.store(drop_faded(admitted * candidate * (one - input)), cells.gate(0));
    at.store(drop_faded(kept * old_cell * (one - forget)), cells.gate(1));
    at.store(drop_faded(admitted * hn::NegMulAdd(candidate, candidate, one)), cells.gate(2));
    at.store(drop_faded(shown * squashed * (one - output)), cells.gate(3));
    at.store(kept, cells.cell);
  });
}

}  // namespace tapegrad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
