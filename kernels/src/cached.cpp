#include "tapegrad/kernels/cached.h"

#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::kernels {
namespace {

Storage::CopyKey conversion_key(DType dtype) {
  return {"converted", {static_cast<int64_t>(dtype)}};
}

Storage::CopyKey sums_key(const Tensor& matrix) {
  return {"column sums", {matrix.offset(), matrix.size(0), matrix.size(1)}};
}

Tensor all_of(const std::shared_ptr<Storage>& storage, DType dtype) {
  return Tensor::on(storage, {storage->bytes() / size_of(dtype)}, {dtype, storage->device()});
}

Tensor same_view(const Tensor& x, const std::shared_ptr<Storage>& copy, DType dtype) {
  return all_of(copy, dtype).as_strided(x.shape(), x.strides(), x.offset());
}

}  // namespace

Tensor cached_conversion(const Tensor& x, DType dtype) {
  const auto convert = [&] { return clone(all_of(x.storage(), x.dtype()), dtype).storage(); };
  return same_view(x, x.storage()->cached_copy(conversion_key(dtype), convert), dtype);
}

Tensor find_cached_conversion(const Tensor& x, DType dtype) {
  const auto copy = x.storage()->find_cached_copy(conversion_key(dtype));
  return copy ? same_view(x, copy, dtype) : Tensor();
}

void keep_cached_conversion(const Tensor& x, const Tensor& copy) {
  x.storage()->cached_copy(conversion_key(copy.dtype()), [&] { return copy.storage(); });
}

void keep_column_sums(const Tensor& matrix, const Tensor& sums) {
  matrix.storage()->cached_copy(sums_key(matrix), [&] { return sums.storage(); });
}

Tensor find_column_sums(const Tensor& matrix) {
  const auto sums = matrix.storage()->find_cached_copy(sums_key(matrix));
  return sums && matrix.is_contiguous() ? all_of(sums, widen(matrix.dtype())) : Tensor();
}

}  // namespace tapegrad::kernels
