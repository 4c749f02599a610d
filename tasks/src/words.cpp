#include "words.h"

#include <algorithm>

#include "tapegrad/io/text.h"
#include "windows.h"

namespace tapegrad::tasks {
namespace {

/// The words that the tokenizer sees in a text.
Sentence words_in(std::string_view text, const io::Tokens& tokens) {
  Sentence words;
  for (int64_t i = 0; i < std::ssize(tokens.ids); ++i) {
    if (i == 0 || tokens.words[i] != tokens.words[i - 1]) words.push_back({tokens.offsets[i], i});
    words.back().span.end = tokens.offsets[i].end;
  }
  // A byte-level tokenizer makes words of white space too.
  std::erase_if(words,
                [&](const Word& word) { return io::trim(part_of(text, word.span)).empty(); });
  return words;
}

}  // namespace

void separate_words(std::string_view text, const io::Tokenizer& tokenizer, io::Tokens& tokens) {
  std::string spaced;
  std::vector<int64_t> added;  // Positions in `spaced`.
  for (const Word& word : words_in(text, tokens)) {
    if (tokens.offsets[*word.first_token].end == word.span.end) continue;  // Such as 's or <s>.
    const std::vector<std::string_view> parts = io::split_into_words(part_of(text, word.span));
    for (size_t i = 1; i < parts.size(); ++i) {
      const auto done = text.begin() + spaced.size() - added.size();
      if (parts[i].begin() <= done) continue;
      added.push_back(std::ssize(spaced.append(done, parts[i].begin())));
      spaced += ' ';
    }
  }
  if (added.empty()) return;
  spaced += text.substr(spaced.size() - added.size());
  tokens = tokenizer.tokenize(spaced);
  for (io::Span& span : tokens.offsets) {
    for (int64_t* offset : {&span.begin, &span.end})
      *offset -= std::ranges::lower_bound(added, *offset) - added.begin();
  }
}

Sentence words_of(const Example& example, const io::Tokens& tokens) {
  if (example.spans.empty()) return words_in(example.text, tokens);
  const int64_t count = std::ssize(tokens.ids);
  Sentence words;
  // By their ends, since a token may begin with the space before its word.
  int64_t next = 0;
  for (const io::Span span : example.spans) {
    const int64_t first = next;
    while (next < count && tokens.offsets[next].end <= span.end) ++next;
    words.push_back({span, next > first ? std::optional(first) : std::nullopt});
  }
  return words;
}

}  // namespace tapegrad::tasks
