#pragma once

#include <span>

#include "tapegrad/kernels/arguments.h"

namespace tapegrad::kernels {

/// The interface between the engine and a device. Callers check shapes and ids and allocate the
/// results, which come last; kernels only compute. Tensors are contiguous unless a kernel says
/// otherwise, and may be empty. Results never depend on the thread count. Beside bfloat16 tensors,
/// what is kept for each row or column is float32: LayerNorm's weights, statistics, and so on.
class Backend {
 public:
  virtual ~Backend() = default;

  /// What a training batch's tokens are best rounded up to, so that steps have few distinct shapes.
  virtual int64_t token_bucket() const { return 1; }

  // Element-wise. Operands have the shape of `out`, and any strides and dtypes; one may be `out`
  // itself. They are computed in the dtype of `out`, or for a comparison in the wider of theirs.

  virtual void fill(double value, const Tensor& out) const = 0;
  virtual void copy(const Tensor& x, const Tensor& out) const = 0;
  /// Copies `x`, of the same dtype, in reverse order along distinct `axes`. It is not `out`.
  virtual void flip(const Axes& axes, const Tensor& x, const Tensor& out) const = 0;
  virtual void unary(Unary op, const Tensor& x, const Tensor& out) const = 0;
  /// `saved` is the forward's output or input, as derivative_uses_output says.
  virtual void unary_backward(Unary op, const Tensor& saved, const Tensor& grad,
                              const Tensor& out) const = 0;
  /// out = op(x) * y. Neither this kernel nor the next may write over an operand.
  virtual void gate(Unary op, const Tensor& x, const Tensor& y, const Tensor& out) const = 0;
  /// The gradient of x. That of y is gate(op, x, grad).
  virtual void gate_backward(Unary op, const Tensor& x, const Tensor& y, const Tensor& grad,
                             const Tensor& out) const = 0;
  virtual void binary(Binary op, const Tensor& a, const Tensor& b, const Tensor& out) const = 0;
  virtual void compare(Comparison op, const Tensor& a, const Tensor& b,
                       const Tensor& out) const = 0;
  virtual void where(const Tensor& condition, const Tensor& a, const Tensor& b,
                     const Tensor& out) const = 0;
  /// Backward is the same kernel. Both tensors are contiguous.
  virtual void dropout(const DropoutMask& mask, const Tensor& x, const Tensor& out) const = 0;

  // Along the middle axis of [outer, length, inner]. Indices are int64.

  /// `out` has the widened dtype of `x`, or for a sum of integers or bools int64.
  virtual void reduce(Reduction op, const Tensor& x, const Tensor& out) const = 0;
  /// For kMax or kMin, the position of the first of equal extrema. A NaN beats any number.
  virtual void find_extrema(Reduction op, const Tensor& x, const Tensor& out) const = 0;
  /// Running sums in the order of the positions. Both tensors have a dtype that sums can have.
  virtual void cumsum(Order order, const Tensor& x, const Tensor& out) const = 0;

  /// Zeroes the elements of [matrices, rows, columns] that lie outside a band: those whose column
  /// less their row is below `first` or above `last`. Neither is beyond the matrices' sizes.
  virtual void keep_band(int64_t first, int64_t last, const Tensor& out) const = 0;

  // Along `axis`, for any strides. `index` is on the CPU, and has the shape of `picks`. For axis 1
  // of matrices, picks[i, j] stands for table[i, index[i, j]].

  virtual void gather(const Tensor& table, int axis, const Tensor& index,
                      const Tensor& picks) const = 0;
  /// Picks for one element of the table arrive in the order of the axis.
  virtual void scatter(Write write, const Tensor& picks, int axis, const Tensor& index,
                       const Tensor& table) const = 0;

  // On the rows of [rows, width]. A backward may be given `grad` itself for a result of that shape.

  /// out[i] = table[ids[i]]
  virtual void gather_rows(const Tensor& table, const Tensor& ids, const Tensor& out) const = 0;
  /// table[ids[i]] += rows[i], in the order of i.
  virtual void scatter_add_rows(const Tensor& rows, const Tensor& ids,
                                const Tensor& table) const = 0;
  /// The positions of each row's first elements in `order`, as many as `out` has columns. Equal
  /// elements keep their order, and a NaN is larger than any number.
  virtual void argsort(Order order, const Tensor& x, const Tensor& out) const = 0;
  /// A row that is all -inf has probability zero everywhere, not NaN.
  virtual void softmax(Softmax form, const Tensor& x, const Tensor& out) const = 0;
  virtual void softmax_backward(Softmax form, const Tensor& output, const Tensor& grad,
                                const Tensor& out) const = 0;
  /// unary_backward for a linear layer; `grad` has any strides. Like layer_norm_backward, it may
  /// leave the column sums of its result for find_column_sums.
  virtual void activation_backward(Unary op, const Tensor& saved, const Tensor& grad,
                                   const Tensor& out) const {
    unary_backward(op, saved, grad, out);
  }
  /// `state` is left undefined when no backward will follow. `norm.x` may be `state.normalized`,
  /// or `out` if there is no state.
  virtual void layer_norm(const LayerNorm& norm, const Tensor& out,
                          const LayerNormState& state) const = 0;
  virtual void layer_norm_backward(const LayerNormState& state, const Tensor& weight,
                                   const DropoutMask& dropout, const Tensor& grad,
                                   const LayerNormGradients& out) const = 0;
  /// For each row, its loss and its weight in a mean. Both are zero for an ignored row.
  virtual void cross_entropy(const CrossEntropy& loss, const Tensor& losses,
                             const Tensor& weights) const = 0;
  virtual void cross_entropy_backward(const CrossEntropy& loss, const Tensor& grad_losses,
                                      const Tensor& out) const = 0;

  /// Turns elements i and i + size / 2 of each head by their token's angle i. `x` is [tokens,
  /// heads, size], with any strides but a last one of 1. `angles` is [tokens, size]: cosines, then
  /// sines.
  virtual void rotate(Rotation rotation, const Tensor& x, const Tensor& angles,
                      const Tensor& out) const = 0;

  // Products.

  /// [batch..., m, k] by [batch..., k, n]. The batch axes of `a` and `b` have any strides, and each
  /// matrix satisfies has_blas_layout. Factors of bfloat16 may have a float32 result.
  virtual void matmul(const Tensor& a, const Tensor& b, Lifetime lifetime, const Epilogue& epilogue,
                      const Tensor& out) const = 0;
  /// `log_sum_exp` is [query tokens, heads]. A query that sees no key gives zeros. On the CPU,
  /// keys and values may be float16 beside float32 queries.
  virtual void attention(const Attention& attention, const AttentionOperands& in, const Tensor& out,
                         const Tensor& log_sum_exp) const = 0;
  /// It adds to the gradients of the biases, which are never narrow. The other three are
  /// contiguous, or lie side by side as their operands do, in a buffer that they fill.
  virtual void attention_backward(const Attention& attention, const AttentionOperands& in,
                                  const Tensor& output, const Tensor& log_sum_exp,
                                  const Tensor& grad, const AttentionOperands& out) const = 0;

  // Recurrences. `weight` is [4 * width, width], and `carry` has a row for each sequence.

  /// Takes `carry` from the first state to the last. On entry `trace.gates` holds the input
  /// projections, and on return the gates' activations. `trace.before` is undefined if no backward
  /// will follow.
  virtual void lstm(const Lstm& layer, const Tensor& weight, const LstmTrace& trace,
                    const LstmCarry& carry, const Tensor& out) const = 0;
  /// Takes `carry` from the last state's gradient to the first's. `trace.gates` receives the
  /// gradient of the input projections.
  virtual void lstm_backward(const Lstm& layer, const Tensor& weight, const LstmTrace& trace,
                             const Tensor& grad, const LstmCarry& carry) const = 0;

  // On many tensors of one dtype, which a GPU takes in one launch.

  /// The sum of all their squares, as a float64 scalar.
  virtual void squared_norm(std::span<const Scaled> tensors, const Tensor& out) const = 0;
  /// One pass that updates the values and the moments in place, by PyTorch's formulas.
  virtual void sgd(const Sgd& rule, std::span<const Update> updates) const = 0;
  virtual void adamw(const AdamW& rule, std::span<const Update> updates) const = 0;
};

/// The backend that computes on such tensors: that of their GPU; or on the CPU, the reference for
/// float64, and the tuned one for the other dtypes.
const Backend& backend_of(TensorOptions options);
inline const Backend& backend_of(const Tensor& x) { return backend_of(x.options()); }

/// Whether the last two axes are a row-major or column-major matrix whose lines do not overlap.
bool has_blas_layout(const Tensor& x);

}  // namespace tapegrad::kernels
