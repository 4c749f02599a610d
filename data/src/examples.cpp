#include "tapegrad/data/examples.h"

#include <algorithm>

#include "tapegrad/io/bad_rows.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
namespace {

/// The byte at which `answer` begins: the nearest to character `start` within a few, or its only
/// place. People count offsets in bytes, in UTF-16, or in the text before it was tidied.
size_t locate(std::string_view answer, std::string_view context, std::optional<int64_t> start) {
  constexpr int64_t kReach = 10;
  if (!start) return context.find(answer);
  for (int64_t step = 0; step <= 2 * kReach; ++step) {
    const int64_t near = *start + (step % 2 == 0 ? step / 2 : -(step + 1) / 2);
    const size_t begin = near < 0 ? std::string_view::npos : io::byte_offset(context, near);
    if (begin <= context.size() && context.substr(begin).starts_with(answer)) return begin;
  }
  const size_t first = context.find(answer);
  return first == context.rfind(answer) ? first : std::string_view::npos;
}

}  // namespace

Example Example::from_words(std::span<const std::string> words, std::span<const std::string> tags) {
  require(tags.empty() || tags.size() == words.size(), "there are {} words, but {} tags",
          words.size(), tags.size());
  Example example;
  example.spans.reserve(words.size());
  example.labels.reserve(tags.size());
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
                               std::span<const Answer> answers, int64_t* moved) {
  Example example{.text = std::string(question)};
  for (const auto& [text, start] : answers) {
    require(!io::trim(text).empty(),
            "an answer is empty; a question without one has an empty list");
    example.labels.push_back(text);
    const size_t begin = locate(text, context, start);
    if (begin == std::string::npos) continue;
    if (moved != nullptr && start && (*start < 0 || begin != io::byte_offset(context, *start)))
      ++*moved;
    example.spans.push_back(
        {static_cast<int64_t>(begin), static_cast<int64_t>(begin + text.size())});
  }
  example.pair = std::move(context);
  return example;
}

void require_most_answers(const Examples& questions) {
  if (2 * std::ranges::count_if(questions.rows, lacks_its_answer) <= std::ssize(questions.rows))
    return;
  io::BadRows bad(questions.source);
  for (const Example& row : questions.rows) {
    if (!lacks_its_answer(row)) continue;
    bad.add(row.line,
            [&] { return fmt::format("the answer {:?} is not in the context", row.labels[0]); });
  }
  fail("{}; an answer must be quoted from its context", bad.message());
}

std::optional<std::string> drop_questions_lacking_answers(Examples& questions) {
  require_most_answers(questions);
  io::RowNotes notes;
  std::erase_if(questions.rows, [&](const Example& row) {
    if (lacks_its_answer(row))
      notes.add("left out {} question{} whose answer is not in the context", row.line);
    return lacks_its_answer(row);
  });
  const std::vector<std::string> messages = notes.messages(questions.source);
  return messages.empty() ? std::nullopt : std::optional(messages[0]);
}

}  // namespace tapegrad::data
