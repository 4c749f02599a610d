#pragma once

// The reference kernels copy their operands out of tensors and their results back in, and so never
// think about strides.

#include "tapegrad/core/strided_rows.h"
#include "tapegrad/kernels/arguments.h"

namespace tapegrad::kernels::reference {

/// Sets element `i` of `out`, in row-major order, to `value_at(i)`.
template <class ValueAt>
void generate(const Tensor& out, const ValueAt& value_at) {
  const StridedRows<1> rows(out.shape(), {out.strides()});
  visit_dtype(out.dtype(), [&]<class T>(T) {
    T* first = out.mutable_data<T>();
    int64_t index = 0;
    rows.for_each(0, out.numel(), [&](const auto& offsets, int64_t length) {
      for (int64_t i = 0; i < length; ++i) {
        first[offsets[0] + i * rows.steps()[0]] = static_cast<T>(value_at(index++));
      }
    });
  });
}

/// What dropout multiplies an element by.
inline double dropout_factor(const DropoutMask& mask, uint64_t element) {
  if (!mask.active()) return 1;
  return mask.stream.word(element) >= mask.threshold() ? mask.scale() : 0;
}

}  // namespace tapegrad::kernels::reference
