#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tapegrad/io/tokenizer.h"

namespace tapegrad::data {

/// Enough rows for the products to run at full speed, and few enough for activations to be small.
constexpr int64_t kInferenceTokens = 2048;

/// Cuts texts, in their order, into batches of at most `max_tokens` tokens and `max_rows` rows.
/// A longer text is a batch by itself. No result depends on the cuts.
std::vector<std::span<const io::Encoding>> batches_by_tokens(std::span<const io::Encoding> texts,
                                                             std::optional<int64_t> max_rows,
                                                             int64_t max_tokens = kInferenceTokens);

/// Cuts texts, in their order, into `parts` with about equally many tokens. Some may be empty.
std::span<const io::Encoding> part_by_tokens(std::span<const io::Encoding> texts, int part,
                                             int parts);

}  // namespace tapegrad::data
