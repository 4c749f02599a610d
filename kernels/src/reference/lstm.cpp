#include "reference/arrays.h"
#include "reference/reference_backend.h"

namespace tapegrad::kernels {
namespace {

using reference::Array;

Tensor rows_at(const Tensor& x, TimeSteps::Rows rows) { return x.slice(0, rows.first, rows.end()); }

Array logistic(const Array& x) { return (1 + (x / 2).tanh()) / 2; }

struct Gates {
  Array input;
  Array forget;
  Array candidate;
  Array output;

  static Gates split(const Array& all) {
    const Eigen::Index width = all.cols() / Lstm::kGates;
    return {all.leftCols(width), all.middleCols(width, width), all.middleCols(2 * width, width),
            all.rightCols(width)};
  }

  Array joined() const {
    Array all(input.rows(), Lstm::kGates * input.cols());
    all << input, forget, candidate, output;
    return all;
  }

  Array next_cell(const Array& cell) const { return forget * cell + input * candidate; }
};

}  // namespace

void ReferenceBackend::lstm(const Lstm& layer, const Tensor& weight, const LstmTrace& trace,
                            const LstmCarry& carry, const Tensor& out) const {
  using reference::read;
  using reference::write;
  const Array transposed = read(weight).transpose();
  for (int64_t turn = 0; turn < layer.steps.count(); ++turn) {
    const TimeSteps::Rows rows = layer.rows(turn);
    const Tensor hidden = carry.hidden.slice(0, 0, rows.count);
    const Tensor cell = carry.cell.slice(0, 0, rows.count);
    if (trace.before.cell.defined()) {
      copy(hidden, rows_at(trace.before.hidden, rows));
      copy(cell, rows_at(trace.before.cell, rows));
    }

    const Gates sums = Gates::split(read(rows_at(trace.gates, rows)) +
                                    reference::product(read(hidden), transposed));
    const Gates gates{logistic(sums.input), logistic(sums.forget), sums.candidate.tanh(),
                      logistic(sums.output)};
    write(gates.joined(), rows_at(trace.gates, rows));
    write(gates.next_cell(read(cell)), cell);
    write(gates.output * read(cell).tanh(), hidden);
    copy(hidden, rows_at(out, rows));
  }
}

void ReferenceBackend::lstm_backward(const Lstm& layer, const Tensor& weight,
                                     const LstmTrace& trace, const Tensor& grad,
                                     const LstmCarry& carry) const {
  using reference::read;
  using reference::write;
  const Array matrix = read(weight);
  for (int64_t turn = layer.steps.count() - 1; turn >= 0; --turn) {
    const TimeSteps::Rows rows = layer.rows(turn);
    const Tensor hidden = carry.hidden.slice(0, 0, rows.count);
    const Tensor cell = carry.cell.slice(0, 0, rows.count);
    const Gates gates = Gates::split(read(rows_at(trace.gates, rows)));
    const Array old_cell = read(rows_at(trace.before.cell, rows));
    const Array squashed = gates.next_cell(old_cell).tanh();

    const Array hidden_grad = read(hidden) + read(rows_at(grad, rows));
    const Array cell_grad = read(cell) + hidden_grad * gates.output * (1 - squashed.square());
    const Gates grads{cell_grad * gates.candidate * gates.input * (1 - gates.input),
                      cell_grad * old_cell * gates.forget * (1 - gates.forget),
                      cell_grad * gates.input * (1 - gates.candidate.square()),
                      hidden_grad * squashed * gates.output * (1 - gates.output)};
    write(grads.joined(), rows_at(trace.gates, rows));
    write(cell_grad * gates.forget, cell);
    write(reference::product(grads.joined(), matrix), hidden);
  }
}

}  // namespace tapegrad::kernels
