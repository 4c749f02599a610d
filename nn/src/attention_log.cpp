#include "tapegrad/nn/attention_log.h"

#include <utility>

#include "tapegrad/kernels/creation.h"
#include "tapegrad/ops/arithmetic.h"
#include "tapegrad/ops/comparison.h"
#include "tapegrad/ops/concat.h"
#include "tapegrad/ops/views.h"

namespace tapegrad::nn {
namespace {

thread_local AttentionLog* current_log = nullptr;

}  // namespace

AttentionLog::AttentionLog(Tensor columns, int64_t width)
    : columns_(std::move(columns)), width_(width), outer_(std::exchange(current_log, this)) {}

AttentionLog::~AttentionLog() { current_log = outer_; }

Variable AttentionLog::attend(const Variable& query, const Variable& key, const Variable& value,
                              const Sequences& queries, const Sequences& keys,
                              const AttentionOptions& options) {
  if (AttentionLog* log = current_log) {
    // Values that are one-hot bring the probabilities themselves out, a head's width at a time.
    AttentionOptions plain = options;
    plain.dropout = 0;
    const int64_t size = key.size(2);
    std::vector<Variable> parts;
    for (int64_t first = 0; first < log->width_; first += size) {
      const Variable hot = eq(log->columns_.view({key.size(0), 1, 1}), arange(size) + first);
      const Variable marks = broadcast_to(to(cast(hot, key.dtype()), key.device()), key.shape());
      parts.push_back(attention(query, key, clone(marks), queries, keys, plain));
    }
    log->probabilities_.push_back(slice(concat(parts, 2), 2, 0, log->width_));
  }
  return attention(query, key, value, queries, keys, options);
}

}  // namespace tapegrad::nn
