// The functions that make tensors.

#include "tapegrad/kernels/creation.h"
#include "bindings.h"
#include "tapegrad/core/error.h"
#include "tapegrad/core/random.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::python {
namespace {

Variable leaf(Tensor value, bool requires_grad) {
  return requires_grad ? Variable::parameter(std::move(value)) : Variable(std::move(value));
}

Tensor filled(const Shape& shape, const Operand& value, std::optional<DType> dtype, Device device) {
  const Tensor given = Operand::promote(value, value, dtype.value_or(DType::kBool)).a.value();
  return kernels::clone(
      kernels::converted(given, dtype.value_or(given.dtype())).to(device).broadcast_to(shape));
}

}  // namespace

void bind_creation(py::module_& module) {
  using MaybeDType = std::optional<DType>;
  const auto dtype = "dtype"_a = py::none();
  const auto device = "device"_a = "cpu";
  const auto requires_grad = "requires_grad"_a = false;
  module.def(
      "tensor",
      [](const py::object& data, MaybeDType to, Device on, bool learns) {
        return leaf(tensor_from(data, to).to(on), learns);
      },
      "data"_a, py::kw_only(), dtype, device, requires_grad,
      "A copy of an array, a nested list or a number. Arrays keep their type; Python's floats "
      "become float32.");
  module.def(
      "full",
      [](const Shape& shape, const Operand& value, MaybeDType to, Device on, bool learns) {
        return leaf(filled(shape, value, to, on), learns);
      },
      "size"_a, "fill_value"_a, py::kw_only(), dtype, device, requires_grad, kComputes,
      "A tensor with one value throughout.");

  using MaybeDevice = std::optional<Device>;
  const auto same_device = "device"_a = py::none();
  module.def(
      "full_like",
      [](const Variable& x, const Operand& value, MaybeDType to, MaybeDevice on, bool learns) {
        return leaf(filled(x.shape(), value, to.value_or(x.dtype()), on.value_or(x.device())),
                    learns);
      },
      "input"_a, "fill_value"_a, py::kw_only(), dtype, same_device, requires_grad, kComputes,
      "As full, with the shape of `input`, and by default its dtype and device.");

  using Maker = Tensor (*)(const Shape&, TensorOptions);
  const auto maker = [&](const char* name, Maker make, const char* doc) {
    module.def(
        name,
        [make](const py::args& sizes, MaybeDType to, Device on, bool learns) {
          const Shape shape = shape_from(sizes);
          const Computing computing;
          return leaf(make(shape, {to.value_or(DType::kFloat32), on}), learns);
        },
        dtype, device, requires_grad, doc);
    module.def(
        (name + std::string("_like")).c_str(),
        [make](const Variable& x, MaybeDType to, MaybeDevice on, bool learns) {
          return leaf(make(x.shape(), {to.value_or(x.dtype()), on.value_or(x.device())}), learns);
        },
        "input"_a, py::kw_only(), dtype, same_device, requires_grad, kComputes,
        (doc + std::string(" It has the shape of `input`, and by default its dtype and device."))
            .c_str());
  };
  maker("zeros", zeros, "A tensor of zeros.");
  maker("ones", ones, "A tensor of ones.");
  maker(
      "rand",
      [](const Shape& shape, TensorOptions options) { return uniform(shape, 0, 1, options); },
      "Uniform random numbers between 0 and 1.");
  maker(
      "randn",
      [](const Shape& shape, TensorOptions options) { return normal(shape, 0, 1, options); },
      "Standard normal random numbers.");
  module.def(
      "randint",
      [](int64_t low, int64_t high, const Shape& shape) {
        return Variable(randint(shape, low, high));
      },
      kComputes);
  module.def(
      "randperm",
      [](int64_t count, Device on) {
        if (count < 0) throw ValueError("randperm: the count must not be negative");
        return Variable(Tensor::from(random_permutation(count, next_random_stream())).to(on));
      },
      "n"_a, py::kw_only(), device, kComputes, "The numbers below n in a random order.");
}

}  // namespace tapegrad::python
