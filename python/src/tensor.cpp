// The Tensor class: its properties, and how data gets in and out.

#include <pybind11/native_enum.h>
#include <pybind11/numpy.h>
#include <pybind11/typing.h>

#include "bindings.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/core/error.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::python {
namespace {

py::dtype numpy_dtype(DType dtype) { return py::dtype(std::string(to_string(dtype))); }

/// The narrowest of our types that holds every value of NumPy's.
DType nearest_dtype(const py::dtype& dtype) {
  const char kind = dtype.kind();
  const auto bytes = dtype.itemsize() * (kind == 'u' ? 2 : 1);
  if (kind == 'b') return DType::kBool;
  if ((kind == 'i' || kind == 'u') && bytes <= 8) return bytes <= 4 ? DType::kInt32 : DType::kInt64;
  if (kind == 'f' && bytes <= 8) return bytes <= 4 ? DType::kFloat32 : DType::kFloat64;
  throw py::type_error("a tensor cannot hold " + std::string(py::str(dtype)));
}

/// A copy. A write to shared memory could not count as a version, so it could change a tensor that
/// backward relies on, and NumPy's read-only flag stops neither ufunc.at nor other libraries.
py::array to_numpy(const Variable& x) {
  if (wants_grad(x)) {
    throw Error(
        "inside a Tape, NumPy would cut this tensor's gradient; call detach() first if that is "
        "meant");
  }
  const Tensor copy = [&] {
    const Unlocked unlocked;
    return kernels::clone(x.value(), widen(x.dtype())).to(Device());
  }();
  const py::capsule owner(new Tensor(copy),
                          [](void* tensor) { delete static_cast<Tensor*>(tensor); });
  return {numpy_dtype(copy.dtype()),
          std::vector<py::ssize_t>(copy.shape().begin(), copy.shape().end()), copy.mutable_bytes(),
          owner};
}

py::object item(const Variable& x) {
  const double value = x.item();
  if (is_floating(x.dtype())) return py::float_(value);
  if (x.dtype() == DType::kBool) return py::bool_(value != 0);
  return py::int_(x.value().to_vector<int64_t>()[0]);
}

// Some methods are plainer in Python.
py::object protocol(const char* name) {
  return py::module_::import("tapegrad._protocols").attr(name);
}

void bind_properties(TensorClass& tensor) {
  tensor
      .def(py::init([](const Variable& same) { return same; }), "same"_a.noconvert(),
           "Another handle on the same tensor.")
      .def(py::init([](const py::object& data) {
             if (py::isinstance<py::int_>(data))
               throw py::type_error("use tapegrad.zeros(size) or tapegrad.tensor(value)");
             return Variable(tensor_from(data));
           }),
           "data"_a, "As tapegrad.tensor.")
      .def_property_readonly("shape", &Variable::shape)
      .def_property_readonly("ndim", &Variable::rank)
      .def_property_readonly("dtype", &Variable::dtype)
      .def_property_readonly("device", &Variable::device)
      .def_property_readonly("is_leaf", &Variable::is_leaf)
      .def_property("requires_grad", &Variable::requires_grad, &Variable::set_requires_grad)
      .def_property(
          "data", &Variable::detach,
          [](const Variable& x, const Variable& values) {
            if (values.shape() != x.shape())
              throw ValueError("data must keep its shape, " + to_string(x.shape()));
            overwrite(x.detach(), values.detach());
          },
          "The same as detach(). Assigning to it copies the values in.")
      .def(
          "requires_grad_",
          [](const Variable& x, bool required) {
            x.set_requires_grad(required);
            return &x;
          },
          "requires_grad"_a = true, py::return_value_policy::reference,
          "Freezes or thaws a leaf, and returns it.")
      .def("dim", &Variable::rank, kChecksSelf, "The number of axes.")
      .def("numel", &Variable::numel, kChecksSelf, "The number of elements.")
      .def("size", &Variable::shape, kChecksSelf, "The shape.")
      .def("size", &Variable::size, "dim"_a, "The size of one axis.")
      .def(
          "stride", [](const Variable& x) { return x.value().strides(); },
          "The step along each axis, in elements.")
      .def(
          "is_contiguous", [](const Variable& x) { return x.value().is_contiguous(); },
          "Whether the layout is row-major.")
      .def(
          "is_floating_point", [](const Variable& x) { return is_floating(x.dtype()); },
          "Whether its dtype is one of the floats.")
      .def("detach", &Variable::detach, kChecksSelf, "A constant that shares the elements.")
      .def("to", cast, "dtype"_a, kComputes, "Converts the elements.")
      .def("to", tapegrad::to, "device"_a, kComputes,
           "Moves the tensor to 'cpu', 'cuda' or 'cuda:N'.")
      .def(
          "type_as",
          [](const Variable& x, const Variable& like) {
            return to(cast(x, like.dtype()), like.device());
          },
          "other"_a, kComputes, "With the dtype and device of `other`.")
      .def(
          "cpu", [](const Variable& x) { return to(x, Device()); }, kComputes, "to('cpu')")
      .def(
          "cuda", [](const Variable& x) { return to(x, Device::cuda()); }, kComputes, "to('cuda')")
      .def("__len__",
           [](const Variable& x) {
             if (x.rank() == 0) throw py::type_error("a scalar tensor has no length");
             return x.size(0);
           })
      .def("__hash__",
           [](const Variable& x) { return reinterpret_cast<uintptr_t>(x.identity()) >> 4; });
  for (const auto& [name, dtype] : {std::pair{"float", DType::kFloat32},
                                    {"double", DType::kFloat64},
                                    {"int", DType::kInt32},
                                    {"long", DType::kInt64},
                                    {"bool", DType::kBool}}) {
    tensor.def(
        name, [to = dtype](const Variable& x) { return cast(x, to); }, kComputes,
        "Converts the elements to this type.");
  }
}

void bind_conversions(TensorClass& tensor) {
  tensor
      .def("numpy", to_numpy, "A copy of the elements, as an array. 16-bit floats become float32.")
      .def(
          "item", [](const Variable& x) { return item(x); },
          "The only element, as a Python number.")
      .def(
          "tolist", [](const Variable& x) { return to_numpy(x.detach()).attr("tolist")(); },
          "The elements, as nested lists.")
      .def("__bool__", [](const Variable& x) { return x.item() != 0; })
      .def("__float__", &Variable::item, kChecksSelf)
      .def("__index__",
           [](const Variable& x) {
             if (!is_integer(x.dtype()) || x.rank() > 0)
               throw py::type_error("only an integer scalar can be an index");
             return py::int_(item(x));
           })
      .def("__int__", [](const Variable& x) { return py::int_(item(x)); })
      .def("__format__",
           [](const py::object& x, const py::str& spec) {
             const auto& value = x.cast<const Variable&>();
             const bool as_number = value.numel() == 1 && (value.rank() == 0 || py::len(spec) > 0);
             return py::str(
                 (as_number ? item(value) : py::object(py::str(x))).attr("__format__")(spec));
           })
      .def("__repr__", [](const py::object& x) { return py::str(protocol("describe")(x)); })
      .def("__iter__",
           [](const py::object& x) {
             return py::typing::Iterator<Variable>(protocol("iterate")(x));
           })
      .def(
          "__array__",
          [](const py::object& x, const py::object& dtype, const py::object& copy) {
            return py::array(protocol("to_array")(x, dtype, copy));
          },
          "dtype"_a = py::none(), "copy"_a = py::none())
      .def("__dlpack__",
           [](const py::object& x, const py::kwargs& options) {
             return protocol("to_dlpack")(x, **options);
           })
      .def("__dlpack_device__", [](const Variable& /*x*/) { return std::pair(1, 0); })
      .def("__reduce__", [](const py::object& x) { return py::tuple(protocol("reduce")(x)); });
  // Makes `array * tensor` call our __rmul__, which keeps the gradient.
  tensor.attr("__array_priority__") = 1000;
}

}  // namespace

Tensor tensor_from(const py::handle& data, std::optional<DType> dtype) {
  const py::module_ numpy = py::module_::import("numpy");
  const py::array given = numpy.attr("asarray")(data);
  DType own = nearest_dtype(given.dtype());
  if (own == DType::kFloat64 && !py::hasattr(data, "dtype")) own = DType::kFloat32;

  Tensor tensor = Tensor::empty(Shape(std::span<const int64_t>(given.shape(), given.ndim())),
                                {.dtype = widen(dtype.value_or(own))});
  const py::array plain = numpy.attr("ascontiguousarray")(given, numpy_dtype(tensor.dtype()));
  const Unlocked unlocked;
  std::copy_n(static_cast<const std::byte*>(plain.data()), tensor.nbytes(), tensor.mutable_bytes());
  return kernels::converted(tensor, dtype.value_or(own));
}

Tensor value_to_write(const Variable& target, const Operand& source) {
  const Variable value = Operand::promote(target.detach(), source).b;
  if (wants_grad({target, value}) || !target.is_leaf()) {
    throw Error(
        "a tensor cannot be changed in place as part of a Tape; use where() or masked_fill(), "
        "or detach() it");
  }
  return value.value();
}

void overwrite(const Variable& target, const Operand& source) {
  const Tensor value = value_to_write(target, source);
  const bool overlaps = value.storage() == target.value().storage();
  kernels::copy_into(overlaps ? kernels::clone(value) : value, target.value());
}

Shape shape_from(const py::args& sizes) {
  py::detail::make_caster<Shape> shape;
  if (!shape.load(sizes.size() == 1 ? py::object(sizes[0]) : py::object(sizes), /*convert=*/true)) {
    throw py::type_error("sizes must be integers, got " + std::string(py::repr(sizes)));
  }
  return py::detail::cast_op<Shape&>(shape);
}

TensorClass bind_tensor(py::module_& module) {
  py::native_enum<DType>(module, "DType", "enum.Enum", "The type of a tensor's elements.")
      .value("bool", DType::kBool)
      .value("int32", DType::kInt32)
      .value("int64", DType::kInt64)
      .value("float32", DType::kFloat32)
      .value("float64", DType::kFloat64)
      .value("bfloat16", DType::kBFloat16)
      .value("float16", DType::kFloat16)
      .finalize();

  TensorClass tensor(
      module, "Tensor",
      "An array that can take part in differentiation. Make one with tapegrad.tensor.");
  bind_properties(tensor);
  bind_conversions(tensor);
  tensor.def(
      "copy_",
      [](const Variable& x, const Operand& source) {
        overwrite(x, source);
        return &x;
      },
      "source"_a, py::return_value_policy::reference, kReleasesGil,
      "Overwrites the elements with `source`, broadcast, and returns the tensor. This is never "
      "recorded.");
  py::implicitly_convertible<py::array, Variable>();
  py::implicitly_convertible<py::list, Variable>();
  py::implicitly_convertible<py::tuple, Variable>();
  return tensor;
}

}  // namespace tapegrad::python
