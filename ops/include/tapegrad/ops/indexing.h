#pragma once

// Look-ups by integer tensors. An index out of range is an IndexError.

#include <optional>

#include "tapegrad/autograd/variable.h"

namespace tapegrad {

/// Looks up rows of `table`. Its gradient is row-sparse: only the rows in `ids` are touched, and
/// the row `padding_index` gets none.
Variable embedding(const Variable& table, const Tensor& ids,
                   std::optional<int64_t> padding_index = {});

/// The positions `index` of `axis`, which is replaced by the axes of `index`.
Variable index_select(const Variable& x, int axis, const Tensor& index);

/// PyTorch's gather: for axis 1 of a matrix, out[i][j] = x[i][index[i][j]].
Variable gather(const Variable& x, int axis, const Tensor& index);

}  // namespace tapegrad
