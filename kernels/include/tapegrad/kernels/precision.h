#pragma once

#include <string_view>

#include "tapegrad/core/tensor.h"

namespace tapegrad {

/// How a GPU multiplies float32 tensors. The CPU always does so in float32.
enum class Precision {
  kFloat32,
  /// Tensor cores round the factors of matrix products to 11 bits. Tensors stay float32.
  kTf32,
  /// Mixed precision: products and attention take their operands as bfloat16, and give bfloat16.
  /// Sums, weights and the weights' gradients stay float32.
  kBFloat16,
};

/// "float32", "tf32" or "bfloat16".
std::string_view to_string(Precision precision);
Precision parse_precision(std::string_view name);

/// Throws a ValueError unless `precision` has an effect on `device`, or is kFloat32.
void require_available(Device device, Precision precision);

/// While it lives, this thread's ops have this precision. Their backward has it too, whenever that
/// runs. Scopes nest.
class PrecisionScope {
 public:
  explicit PrecisionScope(Precision precision);
  ~PrecisionScope();
  PrecisionScope(const PrecisionScope&) = delete;
  PrecisionScope& operator=(const PrecisionScope&) = delete;

  static Precision current();
  /// Sets it without a scope, and returns the one before.
  static Precision exchange(Precision precision);

 private:
  Precision outer_;
};

/// The dtype in which a product takes an operand of this kind now.
DType product_dtype(TensorOptions operand);

}  // namespace tapegrad
