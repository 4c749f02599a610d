#include "windows.h"

#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::tasks {

std::vector<Window> slide(int64_t count, int64_t room, std::optional<int64_t> doc_stride) {
  constexpr int64_t kDefaultStride = 128;
  const int64_t shared = doc_stride.value_or(std::min(kDefaultStride, room / 2));
  require(shared >= 0 && (count <= room || shared < room),
          "{} is {}, but must be below the {} tokens that a window has room for",
          "doc_stride"_option, shared, room);
  std::vector<Window> windows;
  int64_t begin = 0;
  for (; begin + room < count; begin += room - shared) {
    windows.push_back({begin, begin + room, begin + room - shared / 2});
  }
  windows.push_back({begin, count, count});
  return windows;
}

void add_windows(std::span<const int32_t> ids, std::span<const int64_t> wanted,
                 const Preprocessor& preprocessor, std::optional<int64_t> doc_stride,
                 Dataset& data) {
  const io::Tokenizer& tokenizer = preprocessor.tokenizer();
  const int64_t room = preprocessor.max_length() - tokenizer.special_count(/*pair=*/false);
  for (const auto& [begin, end, own_end] : slide(std::ssize(ids), room, doc_stride)) {
    if (wanted.empty() || wanted.front() >= own_end) continue;
    const io::Encoding& input =
        data.inputs.emplace_back(tokenizer.frame(ids.subspan(begin, end - begin)));
    Targets& targets = data.targets.emplace_back();
    for (; !wanted.empty() && wanted.front() < own_end; wanted = wanted.subspan(1)) {
      targets.positions.push_back(input.first.begin + wanted.front() - begin);
    }
  }
}

Tensor tokens_at(const models::TokenBatch& batch,
                 const std::function<const Targets&(size_t)>& targets_of) {
  std::vector<int64_t> tokens;
  for (int64_t i = 0; i < batch.sequences.count(); ++i) {
    for (const int64_t position : targets_of(i).positions)
      tokens.push_back(batch.sequences.start(i) + position);
  }
  return Tensor::from(tokens);
}

Finding Locator::find(io::Span span, std::string label, float score) {
  const std::string_view part = io::trim(part_of(text_, span));
  const size_t begin = std::max<size_t>(part.data() - text_.data(), bytes_);
  characters_ += io::count_characters(text_.substr(bytes_, begin - bytes_));
  bytes_ = begin;
  return {std::move(label), score, std::string(part), characters_,
          characters_ + io::count_characters(part)};
}

}  // namespace tapegrad::tasks
