// Ops along axes.

#include "ops/binder.h"

namespace tapegrad::python {
namespace {

using MaybeAxes = std::optional<Axes>;

/// The values and positions of the maxima along an axis. The gradient goes to the first of equals.
std::pair<Variable, Variable> maxima(const Variable& x, const Variable& ranked, int axis,
                                     bool keepdim) {
  const Variable positions = argmax(ranked, axis, /*keepdim=*/true);
  const Variable values = gather(x, axis, positions.value());
  if (keepdim) return {values, positions};
  return {squeeze(values, axis), squeeze(positions, axis)};
}

Variable variance(const Variable& x, const MaybeAxes& given, int correction, bool keepdim) {
  const Axes axes = given.value_or(Axes());
  const Variable squares = sum(pow(x - mean(x, axes, /*keepdim=*/true), 2), axes, keepdim);
  return squares /
         std::max<int64_t>(x.numel() / std::max<int64_t>(squares.numel(), 1) - correction, 0);
}

Variable log_sum_exp(const Variable& x, const Axes& axes, bool keepdim) {
  Variable peaks = max(x.detach(), axes, /*keepdim=*/true);
  peaks = where(lt(abs(peaks), std::numeric_limits<double>::infinity()), peaks, 0);
  const Variable logs = log(sum(exp(x - peaks), axes, keepdim));
  return logs + reshape(peaks, logs.shape());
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
           {"amin",
            [](const Variable&x, const Axes&axes, bool keep) { return -max(-x, axes, keep); },
            "The minimum, as amax."},
           {"any",
            [](const Variable&x, const Axes&axes,
               bool keep) { return gt(sum(ne(x, 0), axes, keep), 0); },
            "Whether any element is true."},
           {"all",
            [](const Variable&x, const Axes&axes,
               bool keep) { return eq(sum(eq(x, 0), axes, keep), 0); },
            "Whether every element is true."}}) {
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
        const Variable squares = sum(x * x, axes.value_or(Axes()), keep);
        const Variable zero = eq(squares, 0);  // Where sqrt's gradient would be infinite.
        return where(zero, 0, sqrt(where(zero, 1, squares)));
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
  bind.both(
      "argmin",
      [](const Variable& x, std::optional<int> axis, bool keep) {
        return argmax(-x.detach(), axis, keep);
      },
      "The position of the first minimum.", dim, keepdim);
  bind.both("argmax", argmax, "The position of the first maximum.", dim, keepdim);

  const py::object extrema =
      py::module_::import("collections")
          .attr("namedtuple")("Extrema", "values indices", "module"_a = "tapegrad._C");
  bind.module.attr("Extrema") = extrema;
  for (const int sign : {1, -1}) {
    const char* name = sign > 0 ? "max" : "min";
    bind.both(
        name, [sign](const Variable& x) { return max(x * sign) * sign; }, "Of all the elements.");
    bind.both(
        name,
        [sign](const Variable& a, const Variable& b) {
          return sign > 0 ? maximum(a, b) : minimum(a, b);
        },
        "Of each pair.", "other"_a.noconvert());
    const auto along = [sign, type = py::handle(extrema)](const Variable& x, int axis, bool keep) {
      const auto [values, positions] = maxima(x, x.detach() * sign, axis, keep);
      const py::gil_scoped_acquire locked;
      return type(values, positions);
    };
    bind.both(name, along, "Along an axis, as the named tuple (values, indices).", "dim"_a,
              keepdim);
  }
}

}  // namespace tapegrad::python
