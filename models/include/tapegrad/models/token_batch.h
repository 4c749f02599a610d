#pragma once

#include <span>

#include "tapegrad/io/tokenizer.h"
#include "tapegrad/kernels/sequences.h"

namespace tapegrad::models {

/// The input of an encoder: the tokens of all its texts in a row, with no padding.
struct TokenBatch {
  Tensor ids;  ///< [tokens], like the next two.
  Tensor type_ids;
  Tensor positions;
  Sequences sequences;

  /// Whether a masked token was dropped from between two others of its text.
  bool has_holes() const;

  static TokenBatch pack(std::span<const io::Encoding> texts);

  /// From Transformers' padded arrays of [batch, length]; the last two may be undefined. Masked
  /// tokens are dropped, and the others keep their positions. A row that is all padding keeps its
  /// first token, so that it still has an output.
  static TokenBatch from_padded(const Tensor& input_ids, const Tensor& attention_mask = {},
                                const Tensor& token_type_ids = {});
};

}  // namespace tapegrad::models
