#pragma once

#include "tapegrad/kernels/sequences.h"
#include "tapegrad/nn/kv_cache.h"
#include "tapegrad/nn/linear.h"
#include "tapegrad/ops/attention.h"

namespace tapegrad::nn {

/// A vector for each token of a batch, with no padding.
struct Packed {
  Variable rows;  ///< [tokens, width]
  Sequences sequences;

  /// The first token of each sequence, as sequences of length 1.
  Packed first_tokens() const;
};

struct MultiheadAttentionOptions {
  /// Dropout on the attention probabilities, in training.
  double dropout = 0;
  bool causal = false;
  /// 1 / sqrt(head size) by default.
  std::optional<double> scale;
  /// A key bias shifts all of a query's scores equally, so some models leave it out.
  bool key_bias = true;
  Init init = Init::kRandom;

  /// What the four projections are called among the parameters.
  struct Names {
    std::string query = "q_proj";
    std::string key = "k_proj";
    std::string value = "v_proj";
    std::string output = "out_proj";
  } names;
};

class MultiheadAttention : public Module {
 public:
  MultiheadAttention(int64_t width, int64_t heads, const MultiheadAttentionOptions& options = {});

  /// Gives the terms by relative position, for queries and keys of [tokens, heads, head size].
  using Bias = std::function<RelativeBias(const Variable& queries, const Variable& keys)>;

  /// A row for each of `targets`, whose sequences attend to those of `sources`. For self-attention,
  /// pass the same rows twice.
  Variable operator()(const Packed& targets, const Packed& sources, const Bias& bias = {}) const;

  /// Decoding splits that into two calls. This one appends the keys and values of `sources`, of
  /// [sequences, length, width].
  void remember(const Variable& sources, KvCache& cache) const;
  /// `targets` is [batch, length, width]. Unless attention is causal, the batch may be a multiple
  /// of the cache's sequences, and neighbours then share one.
  Variable operator()(const Variable& targets, const KvCache& cache) const;

  /// Gives the query and value projections adapters.
  void add_lora(const LoraOptions& options);

  const Linear& query_projection() const { return query_; }
  const Linear& key_projection() const { return key_; }

 private:
  /// Splits the last axis.
  Variable as_heads(const Variable& x) const;
  AttentionOptions attention_options() const;

  int64_t width_;
  int64_t heads_;
  double dropout_;
  bool causal_;
  std::optional<double> scale_;
  Linear query_;
  Linear key_;
  Linear value_;
  Linear output_;
};

}  // namespace tapegrad::nn
