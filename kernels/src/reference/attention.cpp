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
  Head(const Attention& attention, const QueryKeyValue& in, int64_t sequence, int64_t head)
      : first_query(attention.queries.start(sequence)),
        last_query(attention.queries.start(sequence + 1)),
        first_key(attention.keys.start(sequence)),
        last_key(attention.keys.start(sequence + 1)),
        index(head),
        query(read(of_queries(in.query))),
        key(read(of_keys(in.key))),
        value(read(of_keys(in.value))),
        probabilities(product(query, key.transpose()) * attention.scale),
        log_sum_exp(1, query.rows()),
        dropout(query.rows(), key.rows()) {
    for (int64_t i = 0; i < query.rows(); ++i) {
      const uint64_t element =
          Attention::first_mask_element(first_query + i, head, in.query.size(1));
      Array scores = probabilities.row(i);
      for (int64_t j = 0; j < key.rows(); ++j) {
        if (j >= attention.visible_keys(sequence, i)) {
          scores(j) = -std::numeric_limits<double>::infinity();
        }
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

  int64_t first_query, last_query, first_key, last_key, index;
  Array query, key, value, probabilities, log_sum_exp, dropout;
};

template <class Visit>
void for_each_head(const Attention& attention, const QueryKeyValue& in, const Visit& visit) {
  for (int64_t sequence = 0; sequence < attention.queries.count(); ++sequence) {
    for (int64_t head = 0; head < in.query.size(1); ++head) {
      visit(Head(attention, in, sequence, head));
    }
  }
}

}  // namespace

void ReferenceBackend::attention(const Attention& attention, const QueryKeyValue& in,
                                 const Tensor& out, const Tensor& log_sum_exp) const {
  for_each_head(attention, in, [&](const Head& head) {
    write(product(head.probabilities * head.dropout, head.value), head.of_queries(out));
    write(head.log_sum_exp, head.of_queries(log_sum_exp));
  });
}

void ReferenceBackend::attention_backward(const Attention& attention, const QueryKeyValue& in,
                                          const Tensor& /*output*/, const Tensor& /*log_sum_exp*/,
                                          const Tensor& grad, const QueryKeyValue& out) const {
  for_each_head(attention, in, [&](const Head& head) {
    const Array& p = head.probabilities;
    const Array grad_output = read(head.of_queries(grad));
    const Array grad_p = product(grad_output, head.value.transpose()) * head.dropout;
    const Array grad_scores =
        p * (grad_p.colwise() - (p * grad_p).rowwise().sum()) * attention.scale;

    write(product(grad_scores, head.key), head.of_queries(out.query));
    write(product(grad_scores.transpose(), head.query), head.of_keys(out.key));
    write(product((p * head.dropout).transpose(), grad_output), head.of_keys(out.value));
  });
}

}  // namespace tapegrad::kernels
