// Ops along axes.

#include "ops/binder.h"

namespace tapegrad::python {
namespace {

using MaybeAxes = std::optional<Axes>;

Order order_from(bool descending) { return descending ? Order::kDescending : Order::kAscending; }

Variable variance(const Variable& x, const MaybeAxes& given, int correction, bool keepdim) {
  const Axes axes = given.value_or(Axes());
  const Variable squares = sum(square(x - mean(x, axes, /*keepdim=*/true)), axes, keepdim);
  return squares /
         std::max<int64_t>(x.numel() / std::max<int64_t>(squares.numel(), 1) - correction, 0);
}

Variable log_sum_exp(const Variable& x, const Axes& axes, bool keepdim) {
  Variable peaks = max(x.detach(), axes, /*keepdim=*/true);
  peaks = where(lt(abs(peaks), std::numeric_limits<double>::infinity()), peaks, 0);
  const Variable logs = log(sum(exp(x - peaks), axes, keepdim));
  return logs + reshape(peaks, logs.shape());
}

py::object as_named_tuple(const py::handle& type, const Sorted& found) {
  const py::gil_scoped_acquire locked;
  return type(found.values, found.indices);
}

void bind_extrema(const Binder& bind, const py::handle& type) {
  for (const bool largest : {true, false}) {
    const char* name = largest ? "max" : "min";
    bind.both(
        name, [=](const Variable& x) { return largest ? max(x) : min(x); }, "Of all the elements.");
    bind.both(
        name,
        [=](const Variable& a, const Variable& b) {
          return largest ? maximum(a, b) : minimum(a, b);
        },
        "Of each pair.", "other"_a.noconvert());
    // The gradient goes to the first of equals.
    const auto along = [=](const Variable& x, int axis, bool keep) {
      const Variable positions = (largest ? argmax : argmin)(x, axis, /*keepdim=*/true);
      const Variable values = gather(x, axis, positions.value());
      return as_named_tuple(type, keep ? Sorted{values, positions}
                                       : Sorted{squeeze(values, axis), squeeze(positions, axis)});
    };
    bind.both(name, along, "Along an axis, as the named tuple (values, indices).", "dim"_a,
              "keepdim"_a = false);
  }
}

void bind_sorting(const Binder& bind, const py::handle& type) {
  const auto dim = "dim"_a = -1;
  const auto descending = "descending"_a = false;
  const auto stable = "stable"_a = true;
  bind.both(
      "sort",
      [=](const Variable& x, int axis, bool down, bool /*stable*/) {
        return as_named_tuple(type, sort(x, axis, order_from(down)));
      },
      "The named tuple (values, indices). It is always stable, and a NaN is the largest value.",
      dim, descending, stable);
  bind.both(
      "argsort",
      [](const Variable& x, int axis, bool down, bool /*stable*/) {
        return argsort(x, axis, order_from(down));
      },
      "The indices of sort.", dim, descending, stable);
  bind.both(
      "topk",
      [=](const Variable& x, int64_t count, int axis, bool largest, bool /*sorted*/) {
        return as_named_tuple(type, topk(x, count, axis, order_from(largest)));
      },
      "The k largest or smallest elements, as the named tuple (values, indices). They are always "
      "sorted.",
      "k"_a, dim, "largest"_a = true, "sorted"_a = true);
}

}  // namespace

void bind_reductions(const Binder& bind) {
  using Reduce = Variable (*)(const Variable&, const Axes&, bool);
  const auto dim = "dim"_a = py::none();
  const auto keepdim = "keepdim"_a = false;
  for (const auto& [name, function, doc] :
       std::initializer_list<std::tuple<const char*, Reduce, const char*>>{
           {"sum", sum, "The sum over some axes, or all."},
           {"mean", mean, "The mean over some axes, or all."},
           {"amax", max, "The maximum over some axes, or all. Equal maxima share the gradient."},
           {"amin", min, "The minimum, as amax."},
           {"any", any, "Whether any element is true."},
           {"all", all, "Whether every element is true."}}) {
    bind.both(
        name,
        [op = function](const Variable& x, const MaybeAxes& axes, bool keep) {
          return op(x, axes.value_or(Axes()), keep);
        },
        doc, dim, keepdim);
  }
  bind.both(
      "norm",
      [](const Variable& x, const MaybeAxes& axes, bool keep) {
        return norm(x, axes.value_or(Axes()), keep);
      },
      "The L2 norm over some axes, or all.", py::kw_only(), dim, keepdim);
  bind.both("var", variance, "The variance over some axes, or all.", dim, py::kw_only(),
            "correction"_a = 1, keepdim);
  bind.both(
      "std",
      [](const Variable& x, const MaybeAxes& axes, int correction, bool keep) {
        return sqrt(variance(x, axes, correction, keep));
      },
      "The standard deviation over some axes, or all.", dim, py::kw_only(), "correction"_a = 1,
      keepdim);
  bind.both("logsumexp", log_sum_exp, "log(sum(exp(input))) over some axes, without overflow.",
            "dim"_a, keepdim);
  bind.both("argmin", argmin, "The position of the first minimum.", dim, keepdim);
  bind.both("argmax", argmax, "The position of the first maximum.", dim, keepdim);
  bind.both("cumsum", cumsum, "Running sums along an axis.", "dim"_a);
  bind.both("multinomial", multinomial,
            "Draws positions from each row, with probabilities in proportion to its elements.",
            "num_samples"_a, "replacement"_a = false);

  const py::object extrema =
      py::module_::import("collections")
          .attr("namedtuple")("Extrema", "values indices", "module"_a = "tapegrad._C");
  bind.module.attr("Extrema") = extrema;
  bind_extrema(bind, extrema);
  bind_sorting(bind, extrema);
}

}  // namespace tapegrad::python
