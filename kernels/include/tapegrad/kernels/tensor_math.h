#pragma once

// Kernels with their results allocated, for code that works on tensors below the tape.

#include "tapegrad/kernels/backend.h"

namespace tapegrad::kernels {

/// Throws if elements of `x` share memory.
void require_writable(const Tensor& x);
/// Writes `x`, broadcast, converted and moved, over `out`.
void copy_into(const Tensor& x, const Tensor& out);
/// Adds `x`, broadcast, to `out`.
void add_into(const Tensor& x, const Tensor& out);

/// Room for an element-wise result. Its axes lie in memory like those of the operands, the first of
/// which decides, so that a kernel reads a transposed tensor as it does a contiguous one.
Tensor empty_like(std::initializer_list<const Tensor*> operands, DType dtype);

/// A new contiguous tensor.
Tensor clone(const Tensor& x, DType dtype);
inline Tensor clone(const Tensor& x) { return clone(x, x.dtype()); }

// These return `x` itself if no conversion is needed.
Tensor contiguous(const Tensor& x);
Tensor converted(const Tensor& x, DType dtype);
/// Unlike Tensor::to, it leaves out the gaps between elements.
Tensor moved(const Tensor& x, Device device);
/// Without the repeats of a broadcast: those axes have size 1.
Tensor unbroadcast(Tensor x);
/// Contiguous, with another shape.
Tensor reshaped(const Tensor& x, const Shape& shape);
/// With another shape, and copied only if the strides do not allow that.
Tensor view_or_copy(const Tensor& x, const Shape& shape);
/// Contiguous, as [rows, last axis].
Tensor as_rows(const Tensor& x);
/// Contiguous, as [before `first`, from `first` to `last` inclusive, after `last`].
Tensor around_axes(const Tensor& x, int first, int last);

/// Broadcasts `a` and `b`, which have one dtype.
Tensor binary(Binary op, const Tensor& a, const Tensor& b);
/// The dtype of sums of `dtype`.
constexpr DType sum_dtype(DType dtype) { return promote(dtype, DType::kInt64); }
/// Reduces the distinct, ascending `axes` to size 1. A narrow dtype gives float32.
Tensor reduce(Reduction op, const Tensor& x, const Axes& axes);
/// Reduces everything to a scalar.
Tensor reduce(Reduction op, const Tensor& x);
/// Writes the sum of each row of a matrix to `out`. It is fastest on a transposed one.
void sum_rows(const Tensor& x, const Tensor& out);
/// Whether `x` is free of NaNs, infinities, and numbers so large that their squares overflow.
bool all_finite(const Tensor& x);
/// Undoes a broadcast from `shape`, by summing.
Tensor sum_to(const Tensor& x, const Shape& shape);

/// A contiguous list of positions on `axis`, as the index with which to gather or scatter picks of
/// `shape`.
Tensor index_along(int axis, const Tensor& ids, const Shape& shape);

}  // namespace tapegrad::kernels
