#include <limits>

#include "reference/arrays.h"
#include "reference/reference_backend.h"

namespace tapegrad::kernels {
namespace {

using reference::Array;
using reference::product;
using reference::read;
using reference::write;

/// One head of one sequence, with its whole matrix of probabilities.
struct Head {
  Head(const Attention& attention, const AttentionOperands& in, int64_t sequence, int64_t head)
      : first_query(attention.queries.start(sequence)),
        last_query(attention.queries.start(sequence + 1)),
        first_key(attention.keys.start(sequence)),
        last_key(attention.keys.start(sequence + 1)),
        index(head),
        query(read(of_queries(in.query))),
        key(read(of_keys(in.key))),
        value(read(of_keys(in.value))),
        band(attention.band(sequence)),
        probabilities((product(query, key.transpose()) + biases(attention, in)) * attention.scale),
        log_sum_exp(1, query.rows()),
        dropout(query.rows(), key.rows()) {
    for (int64_t i = 0; i < query.rows(); ++i) {
      const uint64_t element =
          Attention::first_mask_element(first_query + i, head, in.query.size(1));
      Array scores = probabilities.row(i);
      for (int64_t j = 0; j < key.rows(); ++j) {
        if (!band.sees(i, j)) scores(j) = -std::numeric_limits<double>::infinity();
        dropout(i, j) = reference::dropout_factor(attention.dropout, element + j);
      }
      log_sum_exp(i) = reference::log_sum_exp(scores);
      probabilities.row(i) = reference::probabilities(scores, log_sum_exp(i));
    }
  }

  Tensor of_queries(const Tensor& x) const {
    return x.slice(0, first_query, last_query).select(1, index);
  }
  Tensor of_keys(const Tensor& x) const { return x.slice(0, first_key, last_key).select(1, index); }

  /// Calls `visit(query, key, bucket)` for every pair.
  template <class Visit>
  void for_each_pair(const Attention& attention, const Visit& visit) const {
    for (int64_t i = 0; i < band.queries; ++i) {
      for (int64_t j = 0; j < band.keys; ++j)
        visit(i, j, attention.buckets_on_cpu().of(band.distance(i, j)));
    }
  }

  Array biases(const Attention& attention, const AttentionOperands& in) const {
    Array sums = Array::Zero(band.queries, band.keys);
    if (in.query_bias.defined()) {
      const Array bias = read(of_queries(in.query_bias));
      for_each_pair(attention, [&](int64_t i, int64_t j, int64_t b) { sums(i, j) += bias(i, b); });
    }
    if (in.key_bias.defined()) {
      const Array bias = read(of_keys(in.key_bias));
      for_each_pair(attention, [&](int64_t i, int64_t j, int64_t b) { sums(i, j) += bias(j, b); });
    }
    return sums;
  }

  void add_to_biases(const Attention& attention, const Array& terms,
                     const AttentionOperands& out) const {
    if (out.query_bias.defined()) {
      Array sums = read(of_queries(out.query_bias));
      for_each_pair(attention, [&](int64_t i, int64_t j, int64_t b) { sums(i, b) += terms(i, j); });
      write(sums, of_queries(out.query_bias));
    }
    if (out.key_bias.defined()) {
      Array sums = read(of_keys(out.key_bias));
      for_each_pair(attention, [&](int64_t i, int64_t j, int64_t b) { sums(j, b) += terms(i, j); });
      write(sums, of_keys(out.key_bias));
    }
  }

  int64_t first_query, last_query, first_key, last_key, index;
  Array query, key, value;
  Band band;
  Array probabilities, log_sum_exp, dropout;
};

template <class Visit>
void for_each_head(const Attention& attention, const AttentionOperands& in, const Visit& visit) {
  for (int64_t sequence = 0; sequence < attention.queries.count(); ++sequence) {
    for (int64_t head = 0; head < in.query.size(1); ++head) {
      visit(Head(attention, in, sequence, head));
    }
  }
}

}  // namespace

void ReferenceBackend::attention(const Attention& attention, const AttentionOperands& in,
                                 const Tensor& out, const Tensor& log_sum_exp) const {
  for_each_head(attention, in, [&](const Head& head) {
    write(product(head.probabilities * head.dropout, head.value), head.of_queries(out));
    write(head.log_sum_exp, head.of_queries(log_sum_exp));
  });
}

void ReferenceBackend::attention_backward(const Attention& attention, const AttentionOperands& in,
                                          const Tensor& /*output*/, const Tensor& /*log_sum_exp*/,
                                          const Tensor& grad, const AttentionOperands& out) const {
  for_each_head(attention, in, [&](const Head& head) {
    const Array& p = head.probabilities;
    const Array grad_output = read(head.of_queries(grad));
    const Array grad_p = product(grad_output, head.value.transpose()) * head.dropout;
    const Array grad_scores =
        p * (grad_p.colwise() - (p * grad_p).rowwise().sum()) * attention.scale;

    write(product(grad_scores, head.key), head.of_queries(out.query));
    write(product(grad_scores.transpose(), head.query), head.of_keys(out.key));
    write(product((p * head.dropout).transpose(), grad_output), head.of_keys(out.value));
    head.add_to_biases(attention, grad_scores, out);
  });
}

}  // namespace tapegrad::kernels
