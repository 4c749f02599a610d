// Entities as character spans, which is how annotation tools export them.

#include <algorithm>

#include "cells.h"
#include "tapegrad/io/json.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
namespace {

struct CharacterSpan {
  int64_t start;
  int64_t end;
  std::string label;
};

/// By position in a list, or by any of `keys` in an object.
io::SortedJson field_of(const io::SortedJson& span, size_t position,
                        std::initializer_list<const char*> keys) {
  if (span.is_array() && span.size() == 3) return span[position];
  for (const char* key : keys) {
    if (span.contains(key))
      return span[key].is_array() && span[key].size() == 1 ? span[key][0] : span[key];
  }
  return {};
}

std::vector<CharacterSpan> parse_spans(std::string_view text) {
  auto json = io::parse_json<io::SortedJson>(text, "the spans");
  if (json.contains("entities")) json = io::SortedJson(json["entities"]);
  require(json.is_array(), "the spans are not a list");
  std::vector<CharacterSpan> spans;
  for (const io::SortedJson& span : json) {
    const io::SortedJson start = field_of(span, 0, {"start", "start_offset"});
    const io::SortedJson end = field_of(span, 1, {"end", "end_offset"});
    const io::SortedJson label = field_of(span, 2, {"label", "labels", "type"});
    require(start.is_number_integer() && end.is_number_integer() && label.is_string(),
            "a span is not [start, end, label], or an object with those keys");
    spans.push_back({start, end, std::string(io::trim(label.get<std::string>()))});
  }
  std::ranges::sort(spans, {}, &CharacterSpan::start);
  return spans;
}

}  // namespace

bool holds_spans(const io::Cell& cell) try {
  const bool may_be_json = cell.kind == io::Cell::Kind::kNested || cell.text.starts_with("[[") ||
                           cell.text.starts_with("[{");
  return may_be_json && (parse_spans(cell.text), true);
} catch (const ValueError&) {
  return false;
}

Example tag_spans(std::string_view text, std::string_view spans) {
  Names words;
  Names tags;
  int64_t done = 0;
  const auto tag_up_to = [&](int64_t end, const std::string& first, const std::string& others) {
    const std::string_view part = text.substr(0, io::byte_offset(text, end - done));
    for (const size_t before = words.size();
         const std::string_view word : io::split_into_words(part)) {
      tags.push_back(words.size() == before ? first : others);
      words.emplace_back(word);
    }
    text.remove_prefix(part.size());
    done = end;
  };

  const int64_t length = io::count_characters(text);
  for (const auto& [start, end, label] : parse_spans(spans)) {
    require(start >= 0 && start < end && end <= length,
            "the span from {} to {} is not within the text's {} characters", start, end, length);
    require(start >= done, "the span from {} to {} overlaps another, and a word has only one tag",
            start, end);
    require(!label.empty(), "the span from {} to {} has no label", start, end);
    tag_up_to(start, "O", "O");
    tag_up_to(end, "B-" + label, "I-" + label);
  }
  tag_up_to(length, "O", "O");
  return Example::from_words(words, tags);
}

}  // namespace tapegrad::data
