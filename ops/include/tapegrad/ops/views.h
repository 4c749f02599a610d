#pragma once

// Ops whose results share their input's storage.

#include <vector>

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

/// One size may be -1, to be inferred. Copies if the strides do not allow the shape.
Variable reshape(const Variable& x, const Shape& shape);
Variable unsqueeze(const Variable& x, int axis);
/// Drops `axis` if its size is 1.
Variable squeeze(const Variable& x, int axis);
Variable transpose(const Variable& x, int axis0, int axis1);
Variable permute(const Variable& x, const Axes& axes);
Variable broadcast_to(const Variable& x, const Shape& shape);

/// Python's `start:stop:step`: negative positions count from the end, and both are clipped.
Variable slice(const Variable& x, int axis, int64_t start, int64_t stop, int64_t step = 1);
/// One position of `axis`, which is dropped.
Variable select(const Variable& x, int axis, int64_t index);
/// The elements whose positions on two axes are equal, along a new last axis.
Variable diagonal(const Variable& x, int axis0 = 0, int axis1 = 1);
/// Consecutive pieces with the given sizes.
std::vector<Variable> split(const Variable& x, const std::vector<int64_t>& sizes, int axis = 0);
/// Each position of `axis`, which is dropped.
std::vector<Variable> unbind(const Variable& x, int axis = 0);

}  // namespace tapegrad
