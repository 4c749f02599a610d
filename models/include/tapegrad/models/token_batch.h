#pragma once

#include <span>

#include "tapegrad/io/tokenizer.h"
#include "tapegrad/kernels/sequences.h"
#include "tapegrad/nn/embedding.h"

namespace tapegrad::models {

struct Trace;

/// Transformers' padded inputs. It has `input_ids` or `inputs_embeds`; the others may be undefined.
struct PaddedInputs {
  Tensor input_ids;  ///< [batch, length], like the next two.
  Tensor attention_mask;
  Tensor token_type_ids;
  Tensor position_ids;     ///< That, or one row for all.
  Variable inputs_embeds;  ///< [batch, length, width]
};

/// The input of an encoder: the tokens of all its texts in a row, with no padding.
struct TokenBatch {
  Tensor ids;  ///< [tokens], like the next two.
  Tensor type_ids;
  Tensor positions;
  Sequences sequences;

  // Only from_padded sets these.

  int64_t padded_length = 0;
  Tensor position_ids;  ///< In place of those that the model would count.
  Variable embeddings;  ///< In place of the word table's rows for `ids`.
  /// If it is set, the encoder fills it in.
  std::shared_ptr<Trace> trace;

  Variable word_vectors(const nn::Embedding& table) const;
  /// Where each token lies in the flattened, padded arrays.
  Tensor places() const;
  /// Whether a masked token was dropped from between two others of its text.
  bool has_holes() const;
  /// With one more text, which repeats the first token `count` times. Only for a batch of ids.
  TokenBatch with_filler(int64_t count) const;

  static TokenBatch pack(std::span<const io::Encoding> texts);

  /// Masked tokens are dropped, and the others keep their positions. A row that is all padding
  /// keeps its first token, so that it still has an output.
  static TokenBatch from_padded(const PaddedInputs& inputs);
  static TokenBatch from_padded(const Tensor& input_ids, const Tensor& attention_mask = {},
                                const Tensor& token_type_ids = {}) {
    return from_padded({input_ids, attention_mask, token_type_ids});
  }
};

/// What an encoder computed on the way, padded as in Transformers, with zeros.
struct Trace {
  bool wants_hidden_states = false;
  bool wants_attentions = false;
  /// [batch, length, hidden]: each layer's input, and then the last states.
  std::vector<Variable> hidden_states;
  /// [batch, heads, length, length], for each layer.
  std::vector<Variable> attentions;

  /// Returns `rows` by way of the padded copy, so that a gradient passes through that.
  Variable add_states(const TokenBatch& batch, const Variable& rows);
  void add_attentions(const TokenBatch& batch, const Variable& rows);
};

}  // namespace tapegrad::models
