#pragma once

#include "tapegrad/core/tensor.h"
#include "tapegrad/kernels/arguments.h"

namespace tapegrad {

/// A sum of gradient contributions: undefined until the first, then dense or row-sparse.
///
/// A contribution is kept, not copied, and addition hands one buffer to both its inputs. So a
/// buffer is changed in place only while this Gradient is its sole owner.
class Gradient {
 public:
  bool defined() const { return values_.defined(); }
  bool is_sparse() const { return ids_.defined(); }
  const Shape& shape() const { return shape_; }

  /// The gradient as an ordinary tensor, with any pending scale applied. It may be shared: read
  /// only.
  Tensor dense() const;

  /// Makes the gradient dense, in a buffer that no other gradient shares, so that it can be
  /// changed.
  const Tensor& materialize();

  /// The whole gradient, or a row for each of ids(). Only scaled_values() applies the pending
  /// scale.
  const Tensor& values() const { return values_; }
  Tensor scaled_values() const;
  /// The rows that a sparse gradient has: ascending and distinct.
  const Tensor& ids() const { return ids_; }
  /// A scalar that multiplies values(), or undefined. Optimizers apply it in their one pass.
  const Tensor& pending_scale() const { return scale_; }

  void add(const Tensor& contribution);
  /// Adds `rows[i]` to row `ids[i]` of a matrix of `shape`. Repeated ids add up in the order given.
  void add_rows(const Shape& shape, const Tensor& ids, const Tensor& rows);
  /// Multiplies by a scalar tensor, without touching the values. It may be kept, like a
  /// contribution.
  void scale_by(const Tensor& factor);
  void clear() { *this = {}; }

  struct Target {
    Tensor tensor;
    kernels::Write write;
  };
  /// A contiguous buffer into which a kernel writes its contribution itself. It says kOverwrite for
  /// the first contribution, so nothing has to be zeroed beforehand.
  Target target(const Shape& shape, TensorOptions options);

 private:
  void make_dense_and_owned();

  Shape shape_;
  Tensor values_;
  Tensor ids_;
  Tensor scale_;
  std::weak_ptr<Storage> materialized_;
};

/// Whether nothing else can see `x`'s elements, so that a kernel may overwrite them.
inline bool is_sole_owner(const Tensor& x) {
  return x.storage().use_count() == 1 && x.is_contiguous();
}

}  // namespace tapegrad
