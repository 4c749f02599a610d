#pragma once

#include <concepts>
#include <utility>
#include <variant>

#include "tapegrad/ops/copy.h"

namespace tapegrad {

/// One side of an element-wise op: a variable, a tensor or a plain number.
class Operand {
 public:
  Operand(Variable variable) : value_(std::move(variable)) {}
  Operand(Tensor tensor) : value_(Variable(std::move(tensor))) {}
  Operand(std::integral auto number) : value_(static_cast<int64_t>(number)) {}
  Operand(std::floating_point auto number) : value_(static_cast<double>(number)) {}

  bool is_number() const { return !std::holds_alternative<Variable>(value_); }
  /// Only if is_number().
  double number() const;

  struct Promoted {
    Variable a;
    Variable b;
    DType dtype;
  };

  /// `a` and `b` as variables, and the dtype to compute in, which is at least `lowest`. Tensors
  /// keep their own, since kernels convert as they go. As in PyTorch, a number takes the other
  /// side's dtype if that can hold its kind: float32 * 0.5 is float32, and so is int64 * 0.5. If
  /// one is on a GPU, a number or a constant on the CPU joins it there.
  static Promoted promote(Operand a, Operand b, DType lowest = DType::kBool);

 private:
  DType lowest_dtype() const;
  Variable as_variable(DType number_dtype) &&;

  std::variant<Variable, int64_t, double> value_;
};

}  // namespace tapegrad
