#include "tapegrad/autograd/gradient.h"

#include <algorithm>

#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {

using kernels::backend_of;
using kernels::Binary;

Tensor Gradient::dense() const {
  require(defined(), "there is no gradient: no backward pass has reached this variable");
  Tensor values = scaled_values();
  if (!is_sparse()) return values;
  Tensor table = zeros(shape_, values.options());
  backend_of(table).scatter_add_rows(values, ids_, table);
  return table;
}

const Tensor& Gradient::materialize() {
  // The caller may still hold the last result, and that is no reason to copy it.
  if (!defined() || scale_.defined() || materialized_.lock() != values_.storage())
    make_dense_and_owned();
  materialized_ = values_.storage();
  return values_;
}

void Gradient::add(const Tensor& contribution) {
  if (!defined()) {
    shape_ = contribution.shape();
    values_ = contribution;
  } else if (!is_sparse() && !scale_.defined() && is_sole_owner(values_)) {
    kernels::add_into(contribution, values_);
  } else {
    values_ = kernels::binary(Binary::kAdd, dense(), contribution);
    ids_ = scale_ = {};
  }
}

void Gradient::add_rows(const Shape& shape, const Tensor& ids, const Tensor& rows) {
  const auto& backend = backend_of(rows);
  if (defined() && !is_sparse()) {
    make_dense_and_owned();
    backend.scatter_add_rows(rows, ids, values_);
    return;
  }

  // Repeated ids are merged at once, before anything can square them: (a + b)^2 is not a^2 + b^2.
  std::vector<int64_t> merged = ids.to_vector<int64_t>();
  if (defined()) std::ranges::copy(ids_.to_vector<int64_t>(), std::back_inserter(merged));
  std::ranges::sort(merged);
  merged.erase(std::unique(merged.begin(), merged.end()), merged.end());

  const Tensor sums = zeros({std::ssize(merged), shape[1]}, rows.options());
  const auto add_to_sums = [&](const Tensor& some_ids, const Tensor& some_rows) {
    std::vector<int64_t> places = some_ids.to_vector<int64_t>();
    for (int64_t& id : places) id = std::ranges::lower_bound(merged, id) - merged.begin();
    backend.scatter_add_rows(some_rows, Tensor::from(places), sums);
  };
  if (defined()) add_to_sums(ids_, scaled_values());
  add_to_sums(ids, rows);
  shape_ = shape;
  values_ = sums;
  ids_ = Tensor::from(merged);
  scale_ = {};
}

void Gradient::scale_by(const Tensor& factor) {
  if (!defined()) return;
  const Tensor scalar = kernels::converted(factor, values_.dtype()).view({}).to(values_.device());
  scale_ = scale_.defined() ? kernels::binary(Binary::kMultiply, scale_, scalar) : scalar;
}

Gradient::Target Gradient::target(const Shape& shape, TensorOptions options) {
  if (defined()) {
    make_dense_and_owned();
    return {values_, kernels::Write::kAccumulate};
  }
  add(Tensor::empty(shape, options));
  return {values_, kernels::Write::kOverwrite};
}

Tensor Gradient::scaled_values() const {
  return scale_.defined() ? kernels::binary(Binary::kMultiply, values_, scale_) : values_;
}

void Gradient::make_dense_and_owned() {
  values_ = dense();
  ids_ = scale_ = {};
  if (!is_sole_owner(values_)) values_ = kernels::clone(values_);
}

}  // namespace tapegrad
