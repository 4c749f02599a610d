#include "reference/arrays.h"
#include "reference/reference_backend.h"

namespace tapegrad::kernels {

using reference::Array;
using reference::read;
using reference::write;

Array reference::product(const Array& a, const Array& b) {
  return a.matrix().lazyProduct(b.matrix()).array();
}

void ReferenceBackend::matmul(const Tensor& a, const Tensor& b, Lifetime lifetime,
                              const Epilogue& epilogue, const Tensor& out) const {
  if (out.rank() > 2) {
    for (int64_t i = 0; i < out.size(0); ++i) {
      Epilogue part = epilogue;
      if (part.pre_activation.defined()) part.pre_activation = part.pre_activation.select(0, i);
      matmul(a.select(0, i), b.select(0, i), lifetime, part, out.select(0, i));
    }
    return;
  }

  Array result = reference::product(read(a), read(b));
  if (epilogue.write == Write::kAccumulate) result += read(out);
  if (epilogue.bias.defined()) result += read(epilogue.bias.broadcast_to(out.shape()));
  if (epilogue.row_sums.defined()) write(read(a).rowwise().sum().transpose(), epilogue.row_sums);
  if (epilogue.pre_activation.defined()) write(result, epilogue.pre_activation);
  write(result, out);
  if (epilogue.activation) unary(*epilogue.activation, out, out);
}

}  // namespace tapegrad::kernels
