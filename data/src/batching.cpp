#include "tapegrad/data/batching.h"

#include <algorithm>
#include <utility>

namespace tapegrad::data {

std::vector<std::span<const io::Encoding>> batches_by_tokens(std::span<const io::Encoding> texts,
                                                             std::optional<int64_t> max_rows,
                                                             int64_t max_tokens) {
  std::vector<std::span<const io::Encoding>> batches;
  while (!texts.empty()) {
    const int64_t limit = std::min(std::ssize(texts), max_rows.value_or(INT64_MAX));
    int64_t rows = 1;
    for (int64_t tokens = std::ssize(texts[0].ids); rows < limit; ++rows) {
      tokens += std::ssize(texts[rows].ids);
      if (tokens > max_tokens) break;
    }
    batches.push_back(texts.first(rows));
    texts = texts.subspan(rows);
  }
  return batches;
}

std::span<const io::Encoding> part_by_tokens(std::span<const io::Encoding> texts, int part,
                                             int parts) {
  std::vector<int64_t> starts;
  int64_t tokens = 0;
  for (const io::Encoding& text : texts)
    starts.push_back(std::exchange(tokens, tokens + std::ssize(text.ids)));
  const auto first_of = [&](int index) {
    return index == parts
               ? texts.end()
               : texts.begin() +
                     (std::ranges::lower_bound(starts, tokens * index / parts) - starts.begin());
  };
  return {first_of(part), first_of(part + 1)};
}

}  // namespace tapegrad::data
