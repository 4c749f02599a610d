#pragma once

// Ops that copy elements to other places, or leave some out.

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

/// Reverses the order along each of `axes`.
Variable flip(const Variable& x, const Axes& axes);
/// Moves the elements along each of `axes` by its shift; those that pass the end come first.
/// Without axes, one shift moves them in row-major order.
Variable roll(const Variable& x, const Shape& shifts, const Axes& axes = {});
/// Tiles `x` so many times along each axis. Further counts at the front add axes.
Variable repeat(const Variable& x, const Shape& counts);

/// Zeros above or below a diagonal of the last two axes, which is `offset` above the main one.
Variable tril(const Variable& x, int64_t offset = 0);
Variable triu(const Variable& x, int64_t offset = 0);

}  // namespace tapegrad
