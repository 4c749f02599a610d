#include "tapegrad/autograd/gradient.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {

using kernels::backend_of;
using kernels::Binary;

namespace {

/// Returns the distinct `ids`, which are below `rows`, in ascending order, and replaces each id
/// with its place among those.
std::vector<int64_t> renumber(std::vector<int64_t>& ids, int64_t rows) {
  // Unless the table is much longer than the list, a bit for each row is faster than sorting.
  constexpr int64_t kRowsForAnId = 2048;
  std::vector<int64_t> distinct;
  if (rows > kRowsForAnId * std::ssize(ids)) {
    distinct = ids;
    std::ranges::sort(distinct);
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    for (int64_t& id : ids) id = std::ranges::lower_bound(distinct, id) - distinct.begin();
    return distinct;
  }
  std::vector<uint64_t> present(rows / 64 + 1);
  for (const int64_t id : ids) present[id / 64] |= uint64_t{1} << id % 64;
  std::vector<int64_t> before(present.size());
  distinct.reserve(std::min(std::ssize(ids), rows));
  for (int64_t word = 0; word < std::ssize(present); ++word) {
    before[word] = std::ssize(distinct);
    for (uint64_t rest = present[word]; rest != 0; rest &= rest - 1)
      distinct.push_back(64 * word + std::countr_zero(rest));
  }
  for (int64_t& id : ids)
    id = before[id / 64] + std::popcount(present[id / 64] & ((uint64_t{1} << id % 64) - 1));
  return distinct;
}

}  // namespace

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
  std::vector<int64_t> all = ids.to_vector<int64_t>();
  if (defined()) std::ranges::copy(ids_.to_vector<int64_t>(), std::back_inserter(all));
  const std::vector<int64_t> merged = renumber(all, shape[0]);
  const Tensor places = Tensor::from(all);

  // On a GPU the size of this launch should not depend on which ids there are.
  const int64_t room =
      rows.device().is_cpu() ? std::ssize(merged) : std::min(places.numel(), shape[0]);
  const Tensor sums = zeros({room, shape[1]}, rows.options()).slice(0, 0, std::ssize(merged));
  if (defined())
    backend.scatter_add_rows(scaled_values(), places.slice(0, ids.numel(), places.numel()), sums);
  backend.scatter_add_rows(rows, places.slice(0, 0, ids.numel()), sums);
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
