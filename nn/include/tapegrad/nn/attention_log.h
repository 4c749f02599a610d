#pragma once

#include <vector>

#include "tapegrad/ops/attention.h"

namespace tapegrad::nn {

/// While it lives, the attention layers that this thread runs also compute their probabilities,
/// which the fused kernel never stores. They are those before dropout.
class AttentionLog {
 public:
  /// Each key has one of `width` columns.
  AttentionLog(Tensor columns, int64_t width);
  ~AttentionLog();
  AttentionLog(const AttentionLog&) = delete;
  AttentionLog& operator=(const AttentionLog&) = delete;

  /// For each call, [queries, heads, width].
  const std::vector<Variable>& probabilities() const { return probabilities_; }

  /// The op `attention`, for layers. It adds to the current log, if there is one.
  static Variable attend(const Variable& query, const Variable& key, const Variable& value,
                         const Sequences& queries, const Sequences& keys,
                         const AttentionOptions& options);

 private:
  Tensor columns_;
  int64_t width_;
  std::vector<Variable> probabilities_;
  AttentionLog* outer_;
};

}  // namespace tapegrad::nn
