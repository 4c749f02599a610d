#pragma once

// Look-ups by integer tensors. An index out of range is an IndexError.

#include <optional>

#include "tapegrad/ops/operand.h"

namespace tapegrad {

/// Looks up rows of `table`. Its gradient is row-sparse: only the rows in `ids` are touched, and
/// the row `padding_index` gets none.
Variable embedding(const Variable& table, const Tensor& ids,
                   std::optional<int64_t> padding_index = {});

/// The positions `index` of `axis`, which is replaced by the axes of `index`. For the rows of a
/// matrix that is a leaf, the gradient is row-sparse.
Variable index_select(const Variable& x, int axis, const Tensor& index);
/// A copy of `x`, with position i of `source` added to position `index[i]` of `axis`.
Variable index_add(const Variable& x, int axis, const Tensor& index, const Variable& source);

/// PyTorch's gather: for axis 1 of a matrix, out[i][j] = x[i][index[i][j]].
Variable gather(const Variable& x, int axis, const Tensor& index);
/// The reverse, into a copy of `x`: out[i][index[i][j]] = source[i][j]. The last of several values
/// for one element stays; or with scatter_add, they are added in order.
Variable scatter(const Variable& x, int axis, const Tensor& index, const Operand& source);
Variable scatter_add(const Variable& x, int axis, const Tensor& index, const Operand& source);

/// Each class as `count` int64 zeros with a single 1, along a new last axis.
Variable one_hot(const Tensor& classes, int64_t count);

}  // namespace tapegrad
