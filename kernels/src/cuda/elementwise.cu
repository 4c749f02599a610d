#include "cuda/column_sums.h"
#include "cuda/cuda_backend.h"
#include "cuda/dropout.h"
#include "cuda/formulas.h"
#include "tapegrad/kernels/cached.h"

namespace tapegrad::kernels::cuda {
namespace {

/// A result, which comes first, and its inputs. The axes are listed from the innermost out, and are
/// merged where every operand allows, so that contiguous tensors cost no division.
template <int Count>
struct Operands {
  int64_t elements;
  int rank;
  int64_t sizes[Shape::kMaxRank];
  int64_t strides[Shape::kMaxRank][Count];
  Array arrays[Count];
};

template <int Count>
Operands<Count> describe(const Call& call, const Tensor (&tensors)[Count]) {
  const Tensor& out = tensors[0];
  Operands<Count> operands{.elements = out.numel()};
  for (int i = 0; i < Count; ++i)
    operands.arrays[i] = i == 0 ? call.out_any(out) : call.in_any(tensors[i]);

  int& rank = operands.rank;
  for (int axis = out.rank() - 1; axis >= 0; --axis) {
    if (out.size(axis) == 1) continue;
    bool merges = rank > 0;
    for (int i = 0; merges && i < Count; ++i) {
      merges = tensors[i].stride(axis) == operands.strides[rank - 1][i] * operands.sizes[rank - 1];
    }
    if (merges) {
      operands.sizes[rank - 1] *= out.size(axis);
      continue;
    }
    for (int i = 0; i < Count; ++i) operands.strides[rank][i] = tensors[i].stride(axis);
    operands.sizes[rank++] = out.size(axis);
  }
  return operands;
}

/// Finds each operand's element at a position in row-major order.
template <int Count>
__device__ void locate(const Operands<Count>& operands, int64_t position,
                       int64_t (&offsets)[Count]) {
  for (int axis = 0; axis < operands.rank; ++axis) {
    const int64_t outer = axis + 1 < operands.rank ? position / operands.sizes[axis] : 0;
    const int64_t index = position - outer * operands.sizes[axis];
    for (int i = 0; i < Count; ++i) offsets[i] += index * operands.strides[axis][i];
    position = outer;
  }
}

template <class T, class Formula, int Count>
__global__ void map_elements(const __grid_constant__ Operands<Count> operands,
                             const Formula formula) {
  if (thread_index() >= operands.elements) return;
  int64_t offsets[Count] = {};
  locate(operands, thread_index(), offsets);
  T values[Count] = {};
  for (int i = 1; i < Count; ++i) values[i] = load<T>(operands.arrays[i], offsets[i]);
  store(formula(values + 1), operands.arrays[0], offsets[0]);
}

/// Whether they are all Floats, and every four elements in order are neighbours.
template <int Count>
bool come_in_fours(const Operands<Count>& operands) {
  bool fit = operands.rank == 1 || (operands.rank > 1 && operands.sizes[0] % 4 == 0);
  for (int i = 0; fit && i < Count; ++i) {
    const DType dtype = operands.arrays[i].dtype;
    fit = operands.strides[0][i] == 1 && (dtype == DType::kFloat32 || dtype == DType::kBFloat16);
  }
  return fit;
}

template <class Formula, int Count>
__global__ void map_fours(const __grid_constant__ Operands<Count> operands, const Formula formula) {
  const int64_t count = operands.elements - 4 * thread_index();
  if (count <= 0) return;
  int64_t offsets[Count] = {};
  locate(operands, 4 * thread_index(), offsets);
  const auto floats = [&](int i) {
    return Floats{operands.arrays[i].data, operands.arrays[i].dtype == DType::kBFloat16};
  };
  Four fours[Count];
  for (int i = 1; i < Count; ++i) fours[i] = floats(i).four(offsets[i], count);
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    float values[Count] = {};
    for (int i = 1; i < Count; ++i) values[i] = fours[i][k];
    fours[0][k] = formula(values + 1);
  }
  floats(0).set_four(offsets[0], count, fours[0]);
}

template <class T, class Formula, int Count>
void map_as(Formula formula, const Tensor (&tensors)[Count]) {
  const Call call(tensors[0].device());
  const Operands<Count> operands = describe(call, tensors);
  if (come_in_fours(operands))
    return call.launch(divide_up(operands.elements, 4), map_fours<Formula, Count>, operands,
                       formula);
  call.launch(operands.elements, map_elements<T, Formula, Count>, operands, formula);
}

/// In the arithmetic of `dtype`.
template <class Formula, int Count>
void map(Formula formula, DType dtype, const Tensor (&tensors)[Count]) {
  visit_arithmetic(dtype, [&](auto zero) { map_as<decltype(zero)>(formula, tensors); });
}

template <class Formula, int Count>
void map_floats(Formula formula, const Tensor (&tensors)[Count]) {
  if (widen(tensors[0].dtype()) == DType::kFloat32) return map_as<float>(formula, tensors);
  map_as<double>(formula, tensors);
}

__global__ void drop_elements(Dropout mask, int64_t count, Floats x, Floats out) {
  const int64_t first = 4 * thread_index();
  if (first < count)
    out.set_four(first, count - first, mask.apply(x.four(first, count - first), first));
}

__global__ void differentiate_activation(const UnaryGradientFormula formula, Floats saved,
                                         Floats grad, Floats out,
                                         const __grid_constant__ ColumnSums<1> sums) {
  sums.add_up([&](int64_t /*row*/, Place at, Four(&terms)[1]) {
    const Four x = at.get(saved);
    Four result = at.get(grad);
    for (int i = 0; i < 4; ++i) {
      const float operands[] = {x[i], result[i]};
      result[i] = formula(operands);
    }
    at.set(out, terms[0] = out.rounded(result));
  });
}

}  // namespace

void CudaBackend::fill(double value, const Tensor& out) const {
  map_floats(FillFormula{value}, {out});
}

void CudaBackend::copy(const Tensor& x, const Tensor& out) const {
  map(CopyFormula{}, x.dtype(), {out, x});
}

void CudaBackend::unary(Unary op, const Tensor& x, const Tensor& out) const {
  map_floats(UnaryFormula{op}, {out, x});
}

void CudaBackend::unary_backward(Unary op, const Tensor& saved, const Tensor& grad,
                                 const Tensor& out) const {
  map_floats(UnaryGradientFormula{op}, {out, saved, grad});
}

void CudaBackend::activation_backward(Unary op, const Tensor& saved, const Tensor& grad,
                                      const Tensor& out) const {
  if (!grad.is_contiguous()) return unary_backward(op, saved, grad, out);
  Call call(out.device());
  const Tensor bias_grad = Tensor::empty({out.size(1)}, out.options().with(DType::kFloat32));
  const ColumnSums<1> sums(call, out, kTileColumns, {bias_grad});
  call.launch(sums.threads(), differentiate_activation, UnaryGradientFormula{op},
              call.in_floats(saved), call.in_floats(grad), call.out_floats(out), sums);
  keep_column_sums(out, bias_grad);
}

void CudaBackend::gate(Unary op, const Tensor& x, const Tensor& y, const Tensor& out) const {
  map_floats(GateFormula{op}, {out, x, y});
}

void CudaBackend::gate_backward(Unary op, const Tensor& x, const Tensor& y, const Tensor& grad,
                                const Tensor& out) const {
  map_floats(GateGradientFormula{op}, {out, x, y, grad});
}

void CudaBackend::binary(Binary op, const Tensor& a, const Tensor& b, const Tensor& out) const {
  map(BinaryFormula{op}, out.dtype(), {out, a, b});
}

void CudaBackend::compare(Comparison op, const Tensor& a, const Tensor& b,
                          const Tensor& out) const {
  map(ComparisonFormula{op}, promote(a.dtype(), b.dtype()), {out, a, b});
}

void CudaBackend::where(const Tensor& condition, const Tensor& a, const Tensor& b,
                        const Tensor& out) const {
  map(WhereFormula{}, out.dtype(), {out, condition, a, b});
}

void CudaBackend::dropout(const DropoutMask& mask, const Tensor& x, const Tensor& out) const {
  Call call(out.device());
  call.launch(divide_up(x.numel(), 4), drop_elements, Dropout(call, mask), x.numel(),
              call.in_floats(x), call.out_floats(out));
}

}  // namespace tapegrad::kernels::cuda
