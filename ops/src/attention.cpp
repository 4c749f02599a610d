#include "tapegrad/ops/attention.h"

#include <cmath>

#include "checks.h"
#include "tapegrad/autograd/record.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad {
namespace {

using kernels::backend_of;

Tensor as_operand(const Variable& x, DType dtype) {
  return x.value().stride(2) == 1 && x.dtype() == dtype ? x.value()
                                                        : kernels::clone(x.value(), dtype);
}

Tensor empty_like(const Tensor& x) { return Tensor::empty(x.shape(), x.options()); }

/// Forward takes two such products. Backward takes five, as it computes the scores again.
int64_t flops_of_one_product(const kernels::Attention& problem, const Tensor& query) {
  int64_t pairs = 0;
  for (int64_t i = 0; i < problem.queries.count(); ++i) {
    pairs += problem.queries.length(i) * problem.keys.length(i);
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

  const kernels::Attention problem{.queries = queries,
                                   .keys = keys,
                                   .scale = options.scale.value_or(1 / std::sqrt(query.size(2))),
                                   .causal = options.causal,
                                   .dropout = checked_dropout("attention", options.dropout)};
  const bool reads_halves = key.options() == TensorOptions{.dtype = DType::kFloat16} &&
                            value.dtype() == key.dtype() && !wants_grad({query, key, value});
  const DType stored = reads_halves ? DType::kFloat16 : dtype;
  const kernels::QueryKeyValue in{as_operand(query, dtype), as_operand(key, stored),
                                  as_operand(value, stored)};
  const Tensor out = empty_like(in.query);
  const Tensor log_sum_exp =
      Tensor::empty(query.shape().without(2), query.options().with(widen(dtype)));
  backend_of(out).attention(problem, in, out, log_sum_exp);
  if (is_observed()) Op::count_flops(2 * flops_of_one_product(problem, in.query));

  return record_op(
      op, out, {query, key, value},
      [problem, log_sum_exp, q = Saved(in.query), k = Saved(in.key), v = Saved(in.value),
       out = Saved(out)](const Tensor& grad, GradSinks inputs) {
        const kernels::QueryKeyValue grads{empty_like(*q), empty_like(*k), empty_like(*v)};
        backend_of(grad).attention_backward(problem, {*q, *k, *v}, *out, log_sum_exp,
                                            kernels::contiguous(grad), grads);
        if (is_observed()) Op::count_flops(5 * flops_of_one_product(problem, *q));
        inputs[0].add(grads.query);
        inputs[1].add(grads.key);
        inputs[2].add(grads.value);
      });
}

}  // namespace tapegrad
