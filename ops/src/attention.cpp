#include "tapegrad/ops/attention.h"

#include <cmath>

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {
namespace {

using kernels::backend_of;

Tensor as_operand(const Variable& x, DType dtype) {
  return x.value().stride(2) == 1 && x.dtype() == dtype ? x.value()
                                                        : kernels::clone(x.value(), dtype);
}

/// Whether they are the neighbouring columns of one matrix, as a joint projection leaves them.
bool lie_side_by_side(std::span<const Tensor> parts) {
  const Tensor& first = parts[0];
  const int64_t width = first.size(1) * first.size(2);
  const Strides strides{width * std::ssize(parts), first.size(2), 1};
  int64_t offset = first.offset();
  return std::ranges::all_of(parts, [&](const Tensor& x) {
    return x.storage() == first.storage() && x.shape() == first.shape() && x.strides() == strides &&
           x.offset() == std::exchange(offset, offset + width);
  });
}

/// Room for the gradients of the query, key and value. Those that came from one projection share a
/// buffer, which is then that projection's gradient.
std::array<Tensor, 3> empty_gradients(std::array<Tensor, 3> operands) {
  for (std::span<Tensor> rest = operands; !rest.empty();) {
    const int64_t count = lie_side_by_side(rest) ? std::ssize(rest) : 1;
    const Tensor& x = rest[0];
    const Tensor buffer = Tensor::empty({x.size(0), count, x.size(1), x.size(2)}, x.options());
    for (int64_t i = 0; i < count; ++i) rest[i] = buffer.select(1, i);
    rest = rest.subspan(count);
  }
  return operands;
}

/// One side's `bias`, with a row for each of its `tokens`.
Tensor checked_bias(const Variable& bias, const Variable& tokens) {
  if (!bias.defined()) return {};
  require_same_floats("attention", {tokens, bias});
  require(bias.rank() == 3 && (bias.size(0) == 1 || bias.size(0) == tokens.size(0)) &&
              bias.size(1) == tokens.size(1),
          "attention: a bias of {} is not [tokens or 1, heads, buckets] for tokens of {}",
          bias.shape(), tokens.shape());
  return as_operand(bias, kernel_dtype(bias)).broadcast_to(bias.shape().with(0, tokens.size(0)));
}

/// Undefined without a bias.
Tensor checked_buckets(const RelativeBias& bias) {
  int64_t count = INT64_MAX;
  for (const Variable& side : {bias.query, bias.key}) {
    if (side.defined()) count = std::min(count, side.size(2));
  }
  require(bias.buckets.defined() == (count != INT64_MAX),
          "attention: a bias needs buckets, and buckets need a bias");
  if (!bias.buckets.defined()) return {};
  require(bias.buckets.rank() == 1 && bias.buckets.numel() % 2 == 1,
          "attention: buckets of {} are not one for each distance from -n to n",
          bias.buckets.shape());
  return kernels::clone(checked_ids("attention", bias.buckets, count));  // The caller's may change.
}

Tensor zeros_if_wanted(const GradSink& sink, const Tensor& bias) {
  return sink ? zeros(bias.shape(), bias.options().with(widen(bias.dtype()))) : Tensor();
}

/// Forward takes two such products. Backward takes five, as it computes the scores again.
int64_t flops_of_one_product(const kernels::Attention& problem, const Tensor& query) {
  int64_t pairs = 0;
  for (int64_t i = 0; i < problem.queries.count(); ++i) {
    const kernels::Band band = problem.band(i);
    for (int64_t position = 0; position < band.queries; ++position)
      pairs += band.keys_seen(position).size();
  }
  return 2 * pairs * query.size(1) * query.size(2);
}

}  // namespace

Variable attention(const Variable& query, const Variable& key, const Variable& value,
                   const Sequences& queries, const Sequences& keys,
                   const AttentionOptions& options) {
  const Op op("attention");
  const DType dtype = checked_product_dtype("attention", {query, key, value});
  require(query.rank() == 3 && key.rank() == 3 && key.shape() == value.shape() &&
              query.shape().without(0) == key.shape().without(0) && query.size(2) > 0,
          "attention: a query of {}, key of {} and value of {} are not [tokens, heads, head size] "
          "with the same heads",
          query.shape(), key.shape(), value.shape());
  require(queries.count() == keys.count(), "attention: {} query sequences, but {} key sequences",
          queries.count(), keys.count());
  require(queries.tokens() == query.size(0) && keys.tokens() == key.size(0),
          "attention: the sequences have {} queries and {} keys, but the tensors have {} and {}",
          queries.tokens(), keys.tokens(), query.size(0), key.size(0));
  require(options.window.value_or(0) >= 0, "attention: a window cannot be {}",
          options.window.value_or(0));
  const Tensor query_bias = checked_bias(options.bias.query, query);
  const Tensor key_bias = checked_bias(options.bias.key, key);

  const kernels::Attention problem{
      .queries = queries,
      .keys = keys,
      .scale = options.scale.value_or(1 / std::sqrt(query.size(2))),
      .causal = options.causal,
      .window = std::min(options.window.value_or(INT64_MAX), kernels::Band::kUnlimited),
      .buckets = checked_buckets(options.bias),
      .dropout = checked_dropout("attention", options.dropout)};
  const std::array inputs{query, key, value, options.bias.query, options.bias.key};
  const bool reads_halves = key.options() == TensorOptions{.dtype = DType::kFloat16} &&
                            value.dtype() == key.dtype() && !wants_grad(inputs);
  const DType stored = reads_halves ? DType::kFloat16 : dtype;
  const kernels::AttentionOperands in{as_operand(query, dtype), as_operand(key, stored),
                                      as_operand(value, stored), query_bias, key_bias};
  const Tensor out = Tensor::empty(query.shape(), in.query.options());
  const Tensor log_sum_exp =
      Tensor::empty(query.shape().without(2), query.options().with(widen(dtype)));
  backend_of(out).attention(problem, in, out, log_sum_exp);
  if (is_observed()) Op::count_flops(2 * flops_of_one_product(problem, in.query));

  return record_op(op, out, inputs,
                   [problem, log_sum_exp, q = Saved(in.query), k = Saved(in.key),
                    v = Saved(in.value), q_bias = Saved(query_bias), k_bias = Saved(key_bias),
                    out = Saved(out)](const Tensor& grad, GradSinks sinks) {
                     const auto [q_grad, k_grad, v_grad] = empty_gradients({*q, *k, *v});
                     const kernels::AttentionOperands grads{q_grad, k_grad, v_grad,
                                                            zeros_if_wanted(sinks[3], *q_bias),
                                                            zeros_if_wanted(sinks[4], *k_bias)};
                     backend_of(grad).attention_backward(problem, {*q, *k, *v, *q_bias, *k_bias},
                                                         *out, log_sum_exp,
                                                         kernels::contiguous(grad), grads);
                     if (is_observed()) Op::count_flops(5 * flops_of_one_product(problem, *q));
                     sinks[0].add(grads.query);
                     sinks[1].add(grads.key);
                     sinks[2].add(grads.value);
                     sinks[3].add(grads.query_bias);
                     sinks[4].add(grads.key_bias);
                   });
}

}  // namespace tapegrad
