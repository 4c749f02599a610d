#pragma once

// NumPy's indexing with arrays. It touches only the elements that it names, whatever the strides.

#include <vector>

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

/// For each of the first axes, integers, which may count from the end, or an undefined tensor for
/// all of it. A bool mask stands for the positions where it holds, on as many axes as it has. The
/// arrays are broadcast, and their axes take the place of adjacent indexed ones, or else come
/// first.
using Indices = std::vector<Tensor>;

Variable index(const Variable& x, const Indices& indices);

/// Writes `values`, broadcast and converted, over those elements. Of several values for one
/// element, the last stays. No tape records it.
void index_put(const Tensor& x, const Indices& indices, const Tensor& values);

/// The coordinates of the elements that are not zero, in row-major order: [count, rank], as int64.
/// Their count decides the shape, so they are found on the CPU.
Variable nonzero(const Variable& x);

}  // namespace tapegrad
