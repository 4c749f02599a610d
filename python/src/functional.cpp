// The ops behind tapegrad.nn.functional.

#include "bindings.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/core/error.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::python {
namespace {

Reduction reduction_from(const std::string& name) {
  if (name == "mean") return Reduction::kMean;
  if (name == "sum") return Reduction::kSum;
  if (name == "none") return Reduction::kNone;
  throw ValueError("reduction is \"" + name + "\", but must be mean, sum or none");
}

Activation gelu_from(const std::string& approximate) {
  if (approximate == "none") return Activation::kGelu;
  if (approximate == "tanh") return Activation::kGeluTanh;
  throw ValueError("gelu: approximate must be none or tanh");
}

/// For an argument that has no gradient, such as class weights.
Tensor constant(const char* name, const MaybeTensor& x) {
  if (x && wants_grad(*x)) throw Error(std::string(name) + " has no gradient; detach() it");
  return value_of(x);
}

/// With its last axes, which must be `shape`, as one.
Variable merge_last(const std::string& op, const Variable& x, const Shape& shape) {
  const int leading = x.rank() - shape.rank();
  if (leading < 0 || x.shape().range(leading, x.rank()) != shape) {
    throw ValueError(op + ": an input of " + to_string(x.shape()) + " does not end in " +
                     to_string(shape));
  }
  return reshape(x, x.shape().range(0, leading).append(shape.numel()));
}

Variable flat(const MaybeTensor& x) { return x ? reshape(*x, {x->numel()}) : Variable(); }

void bind_layers(py::module_& module) {
  const auto none = py::none();
  module.def("softplus", softplus, "input"_a, kComputes, "log(1 + exp(input)), without overflow.");
  module.def("logsigmoid", logsigmoid, "input"_a, kComputes,
             "log(sigmoid(input)), without overflow.");
  module.def("silu", silu, "input"_a, kComputes, "input * sigmoid(input)");
  module.def("leaky_relu", leaky_relu, "input"_a, "negative_slope"_a = 0.01, kComputes,
             "The input where it is positive, and a fraction of it elsewhere.");
  module.def(
      "gelu",
      [](const Variable& x, const std::string& approximate) {
        return gelu_from(approximate) == Activation::kGelu ? gelu(x) : gelu_tanh(x);
      },
      "input"_a, "approximate"_a = "none", kComputes,
      "The Gaussian error linear unit: exact, or with approximate='tanh'.");

  module.def(
      "geglu",
      [](const Variable& x, const std::string& approximate) {
        return gated(x, gelu_from(approximate));
      },
      "input"_a, "approximate"_a = "none", kComputes,
      "gelu(first half) * second half of the last axis, in one pass.");

  module.def(
      "linear",
      [](const Variable& x, const Variable& weight, const MaybeTensor& bias) {
        return linear(x, weight, bias.value_or(Variable()));
      },
      "input"_a, "weight"_a, "bias"_a = none, kComputes, "input @ weight.T + bias");

  module.def(
      "conv1d",
      [](const Variable& x, const Variable& weight, const MaybeTensor& bias, int64_t stride,
         int64_t padding) {
        return conv1d(x, weight, bias.value_or(Variable()), {stride, padding});
      },
      "input"_a, "weight"_a, "bias"_a = none, "stride"_a = 1, "padding"_a = 0, kComputes,
      "Slides filters of [outputs, channels, width] along [batch, channels, length].");

  module.def(
      "embedding",
      [](const Variable& ids, const Variable& table, std::optional<int64_t> padding) {
        if (padding && *padding < 0) *padding += table.size(0);
        return embedding(table, ids.value(), padding);
      },
      "input"_a, "weight"_a, "padding_idx"_a = none, kComputes,
      "Looks up rows of `weight`, whose gradient is row-sparse.");

  module.def(
      "dropout",
      [](const Variable& x, double probability, bool training) {
        return training ? dropout(x, probability) : x;
      },
      "input"_a, "p"_a = 0.5, "training"_a = true, kComputes,
      "Zeroes each element with probability p, and scales the rest.");

  module.def(
      "layer_norm",
      [](const Variable& x, const Shape& shape, const MaybeTensor& weight, const MaybeTensor& bias,
         double eps) {
        const Variable rows = merge_last("layer_norm", x, shape);
        return reshape(layer_norm(rows, flat(weight), flat(bias), {.epsilon = eps}), x.shape());
      },
      "input"_a, "normalized_shape"_a, "weight"_a = none, "bias"_a = none, "eps"_a = 1e-5,
      kComputes, "Normalises over the last axes.");

  module.def(
      "rms_norm",
      [](const Variable& x, const Shape& shape, const MaybeTensor& weight,
         std::optional<double> eps) {
        return reshape(rms_norm(merge_last("rms_norm", x, shape), flat(weight), eps), x.shape());
      },
      "input"_a, "normalized_shape"_a, "weight"_a = none, "eps"_a = none, kComputes,
      "Divides by the root mean square over the last axes.");

  module.def("cosine_similarity", cosine_similarity, "x1"_a, "x2"_a, "dim"_a = 1, "eps"_a = 1e-8,
             kComputes, "The cosine of the angle between lines along `dim`.");

  module.def(
      "one_hot",
      [](const Variable& classes, int64_t count) {
        return one_hot(classes.value(),
                       count == -1 ? static_cast<int64_t>(max(classes).item()) + 1 : count);
      },
      "input"_a, "num_classes"_a = -1, kComputes,
      "Integers as rows of zeros with a single 1, along a new last axis.");

  module.def("pad", pad, "input"_a, "pad"_a, py::kw_only(), "value"_a = 0.0, kComputes,
             "Pads with a constant. `pad` is (before, after) for the last axis, then for the one "
             "before it.");
}

void bind_sequence_ops(py::module_& module) {
  const auto none = py::none();
  using Lengths = std::vector<int64_t>;
  module.def(
      "packed_attention",
      [](const Variable& query, const Variable& key, const Variable& value,
         const Lengths& query_lengths, const std::optional<Lengths>& key_lengths, double dropout_p,
         bool causal, std::optional<double> scale, std::optional<int64_t> window,
         const MaybeTensor& buckets, const MaybeTensor& query_bias, const MaybeTensor& key_bias) {
        return attention(query, key, value, Sequences(query_lengths),
                         Sequences(key_lengths.value_or(query_lengths)),
                         {.causal = causal,
                          .dropout = dropout_p,
                          .scale = scale,
                          .window = window,
                          .bias = {value_of(buckets), query_bias.value_or(Variable()),
                                   key_bias.value_or(Variable())}});
      },
      "query"_a, "key"_a, "value"_a, "query_lengths"_a, "key_lengths"_a = none, py::kw_only(),
      "dropout_p"_a = 0.0, "is_causal"_a = false, "scale"_a = none, "window"_a = none,
      "buckets"_a = none, "query_bias"_a = none, "key_bias"_a = none, kComputes,
      "Fused attention on sequences that lie end to end, in tensors of [tokens, heads, head "
      "size].\n\n"
      "A causal mask aligns each sequence's last query with its last key. Keys farther than\n"
      "`window` from a query are hidden, and cost no time.\n\n"
      "`buckets` has an index for each distance, key less query, from -n to n; longer ones get\n"
      "those at the ends. Before it is scaled, a dot product gains that entry of its query's\n"
      "`query_bias` and of its key's `key_bias`. These are [tokens or 1, heads, buckets].");

  module.def(
      "rotary_embedding",
      [](const Variable& x, const Variable& positions, double base) {
        return rotary_embedding(x, RotaryAngles(constant("rotary_embedding: positions", positions),
                                                x.size(-1), base, x.device()));
      },
      "input"_a, "positions"_a, "base"_a = 10000.0, kComputes,
      "Rotary position embedding of [tokens, heads, head size], in Transformers' layout.\n\n"
      "Elements i and i + size / 2 are turned by the angle position / base ** (2 * i / size).");

  module.def(
      "sum_sequences",
      [](const Variable& x, const Lengths& lengths) {
        return sum_sequences(x, Sequences(lengths));
      },
      "input"_a, "lengths"_a, kComputes,
      "The sum of each sequence's rows, for sequences that lie end to end in [tokens, width].");
}

void bind_losses(py::module_& module) {
  const auto reduction = "reduction"_a = "mean";
  module.def(
      "cross_entropy",
      [](const Variable& logits, const Variable& targets, const MaybeTensor& weight,
         int64_t ignore_index, const std::string& reduce, double smoothing) {
        const CrossEntropyOptions options{.weight = constant("cross_entropy: weight", weight),
                                          .ignore_index = ignore_index,
                                          .label_smoothing = smoothing,
                                          .reduction = reduction_from(reduce)};
        return is_floating(targets.dtype()) && targets.rank() == logits.rank()
                   ? soft_cross_entropy(logits, targets, options)
                   : cross_entropy(logits, targets.value(), options);
      },
      "input"_a, "target"_a, "weight"_a = py::none(), py::kw_only(), "ignore_index"_a = -100,
      reduction, "label_smoothing"_a = 0.0, kComputes,
      "Of logits [rows, classes], and class indices [rows] or probabilities [rows, classes].\n\n"
      "The mean of no class indices is 0, not NaN.");

  module.def(
      "nll_loss",
      [](const Variable& scores, const Variable& targets, const MaybeTensor& weight,
         int64_t ignore_index, const std::string& reduce) {
        return nll_loss(scores, targets.value(),
                        {.weight = constant("nll_loss: weight", weight),
                         .ignore_index = ignore_index,
                         .reduction = reduction_from(reduce)});
      },
      "input"_a, "target"_a, "weight"_a = py::none(), py::kw_only(), "ignore_index"_a = -100,
      reduction, kComputes, "Of log-probabilities [rows, classes] and class indices [rows].");

  module.def(
      "kl_div",
      [](const Variable& x, const Variable& targets, const std::string& reduce, bool log_target) {
        if (reduce != "batchmean") return kl_div(x, targets, {log_target, reduction_from(reduce)});
        return kl_div(x, targets, {log_target, Reduction::kSum}) / (x.rank() > 0 ? x.size(0) : 1);
      },
      "input"_a, "target"_a, py::kw_only(), reduction, "log_target"_a = false, kComputes,
      "Of log-probabilities and target probabilities. 'batchmean' gives the mean divergence of the "
      "rows, and 'mean' is over the elements.");

  module.def(
      "binary_cross_entropy_with_logits",
      [](const Variable& logits, const Variable& targets, const std::string& reduce,
         const MaybeTensor& pos_weight) {
        return binary_cross_entropy_with_logits(logits, targets,
                                                {.pos_weight = constant("pos_weight", pos_weight),
                                                 .reduction = reduction_from(reduce)});
      },
      "input"_a, "target"_a, py::kw_only(), reduction, "pos_weight"_a = py::none(), kComputes,
      "Of logits, and targets from 0 to 1.");

  using Loss = Variable (*)(const Variable&, const Variable&, Reduction);
  const auto plain_loss = [&](const char* name, Loss loss, const char* doc) {
    module.def(
        name,
        [loss](const Variable& x, const Variable& targets, const std::string& reduce) {
          return loss(x, targets, reduction_from(reduce));
        },
        "input"_a, "target"_a, py::kw_only(), reduction, kComputes, doc);
  };
  plain_loss("binary_cross_entropy", binary_cross_entropy,
             "Of probabilities, and targets from 0 to 1.");
  plain_loss("mse_loss", mse_loss, "The squared error. The shapes must be equal.");
  plain_loss("l1_loss", l1_loss, "The absolute error. The shapes must be equal.");
}

}  // namespace

void bind_functional(py::module_& module) {
  bind_layers(module);
  bind_sequence_ops(module);
  bind_losses(module);
}

}  // namespace tapegrad::python
