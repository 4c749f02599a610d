#include "tapegrad/ops/operand.h"

#include "checks.h"

namespace tapegrad {

double Operand::number() const {
  const auto* integer = std::get_if<int64_t>(&value_);
  return integer != nullptr ? static_cast<double>(*integer) : std::get<double>(value_);
}

Operand::Promoted Operand::promote(Operand a, Operand b, DType lowest) {
  DType dtype = tapegrad::promote(tapegrad::promote(a.lowest_dtype(), b.lowest_dtype()), lowest);
  const auto is_int32 = [](const Operand& x) {
    return !x.is_number() && x.lowest_dtype() == DType::kInt32;
  };
  if (dtype == DType::kInt32 && !is_int32(a) && !is_int32(b)) dtype = DType::kInt64;
  Variable x = std::move(a).as_variable(dtype);
  Variable y = std::move(b).as_variable(dtype);
  const Device device = x.device().is_cpu() ? y.device() : x.device();
  return {as_input_on(device, std::move(x)), as_input_on(device, std::move(y)), dtype};
}

DType Operand::lowest_dtype() const {
  if (const auto* variable = std::get_if<Variable>(&value_)) return variable->dtype();
  const auto* integer = std::get_if<int64_t>(&value_);
  if (integer == nullptr) return DType::kFloat32;
  return std::in_range<int32_t>(*integer) ? DType::kInt32 : DType::kInt64;
}

Variable Operand::as_variable(DType number_dtype) && {
  if (auto* variable = std::get_if<Variable>(&value_)) return std::move(*variable);
  const Tensor scalar = Tensor::empty({}, {.dtype = number_dtype});
  visit_dtype(number_dtype, [&]<class T>(T) {
    const auto* integer = std::get_if<int64_t>(&value_);
    *scalar.mutable_data<T>() = integer ? static_cast<T>(*integer) : static_cast<T>(number());
  });
  return scalar;
}

}  // namespace tapegrad
