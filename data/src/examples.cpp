#include "tapegrad/data/examples.h"

#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {

Example Example::from_words(std::span<const std::string> words, std::span<const std::string> tags) {
  require(tags.empty() || tags.size() == words.size(), "there are {} words, but {} tags",
          words.size(), tags.size());
  Example example;
  for (const std::string& word : words) {
    if (!example.spans.empty()) example.text += ' ';
    const int64_t begin = std::ssize(example.text);
    example.text += word;
    example.spans.push_back({begin, std::ssize(example.text)});
  }
  for (const std::string& tag : tags) {
    require(!example.labels.emplace_back(io::trim(tag)).empty(), "a word has no tag");
  }
  return example;
}

Example Example::from_question(std::string_view question, std::string context,
                               std::span<const Answer> answers) {
  Example example{.text = std::string(question)};
  for (const auto& [text, start] : answers) {
    require(!io::trim(text).empty(),
            "an answer is empty; a question without one has an empty list");
    const size_t begin = start ? io::byte_offset(context, *start) : context.find(text);
    require(begin <= context.size() && std::string_view(context).substr(begin).starts_with(text),
            "the answer {:?} is not in the context{}", text,
            start ? fmt::format(" at character {}", *start) : "");
    example.spans.push_back(
        {static_cast<int64_t>(begin), static_cast<int64_t>(begin + text.size())});
  }
  example.pair = std::move(context);
  return example;
}

}  // namespace tapegrad::data
