#include "tapegrad/train/batching.h"

#include "tapegrad/core/require.h"

namespace tapegrad::train {

std::vector<std::span<const io::Encoding>> batches_by_tokens(std::span<const io::Encoding> texts,
                                                             std::optional<int64_t> most_rows,
                                                             int64_t most_tokens) {
  require_valid_batch_size(most_rows);
  std::vector<std::span<const io::Encoding>> batches;
  while (!texts.empty()) {
    const int64_t limit = std::min(std::ssize(texts), most_rows.value_or(INT64_MAX));
    int64_t rows = 1;
    for (int64_t tokens = std::ssize(texts[0].ids); rows < limit; ++rows) {
      tokens += std::ssize(texts[rows].ids);
      if (tokens > most_tokens) break;
    }
    batches.push_back(texts.first(rows));
    texts = texts.subspan(rows);
  }
  return batches;
}

void require_valid_batch_size(std::optional<int64_t> most_rows) {
  require(most_rows.value_or(1) > 0, "a batch cannot have {} rows", most_rows.value_or(1));
}

}  // namespace tapegrad::train
