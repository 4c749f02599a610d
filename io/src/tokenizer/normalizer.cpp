#include "tokenizer/normalizer.h"

#include <algorithm>

#include "tapegrad/io/text.h"
#include "tokenizer/character_map.h"
#include "tokenizer/unicode.h"

namespace tapegrad::io {
namespace {

class BertSteps {
 public:
  explicit BertSteps(const BertNormalizer& options) : options_(options) {}

  Traced run(std::string_view text, size_t origin) && {
    result_.origins.reserve(text.size());
    for (std::string_view rest = text; !rest.empty();) {
      const auto at = static_cast<uint32_t>(origin + text.size() - rest.size());
      const char32_t character = take_code_point(rest);
      // Controls go first: a form feed is white space too, yet it joins the words around it.
      if (options_.clean_text && unicode::is_control(character)) continue;
      const bool stands_apart = options_.handle_chinese_chars && unicode::is_chinese(character);
      if (stands_apart) strip_accents(U' ', at);
      strip_accents(options_.clean_text && is_white_space(character) ? U' ' : character, at);
      if (stands_apart) strip_accents(U' ', at);
    }
    order_marks();
    return std::move(result_);
  }

 private:
  void strip_accents(char32_t character, uint32_t origin) {
    if (!options_.strip_accents.value_or(options_.lowercase)) return lower(character, origin);
    for (const char32_t part : unicode::decompose(character)) {
      const bool is_mark = unicode::combining_class(part) != 0;
      if (!is_mark) order_marks();
      if (unicode::is_accent(part)) continue;
      if (is_mark) {
        marks_ += part;
        mark_origins_.push_back(origin);
      } else {
        lower(part, origin);
      }
    }
  }

  /// Normal form D sorts each run of marks. Origins stay in their order.
  void order_marks() {
    if (marks_.empty()) return;
    std::ranges::stable_sort(marks_, {}, unicode::combining_class);
    for (size_t i = 0; i < marks_.size(); ++i) lower(marks_[i], mark_origins_[i]);
    marks_.clear();
    mark_origins_.clear();
  }

  void lower(char32_t character, uint32_t origin) {
    if (!options_.lowercase) return result_.append(character, origin);
    for (const char32_t part : unicode::lowercase(character)) result_.append(part, origin);
  }

  const BertNormalizer& options_;
  std::u32string marks_;
  std::vector<uint32_t> mark_origins_;
  Traced result_;
};

Traced stripped(TracedView input, bool left, bool right) {
  const std::string_view rest = left ? trim_start(input.text) : input.text;
  Traced result;
  result.append(input.of(right ? trim_end(rest) : rest));
  return result;
}

Traced with_runs_of_spaces_replaced(TracedView input, std::string_view replacement) {
  Traced result;
  for (size_t begin = 0; begin < input.text.size();) {
    const size_t run = std::min(input.text.find("  ", begin), input.text.size());
    result.append(input.of(input.text.substr(begin, run - begin)));
    begin = std::min(input.text.find_first_not_of(' ', run), input.text.size());
    if (begin == run) break;
    result.text += replacement;
    result.origins.resize(result.text.size(), input.origins[begin - 1]);
  }
  return result;
}

void add_steps(const Setting& step, Normalizer& normalizer) {
  step["type"].require_one_of({"BertNormalizer", "Precompiled", "Replace", "Sequence", "Strip"});
  const std::string type = step["type"].text();
  auto& steps = normalizer.later_steps;
  if (type == "Sequence") {
    step["normalizers"].for_each(
        [&](const std::string&, const Setting& one) { add_steps(one, normalizer); });
  } else if (type == "Precompiled") {
    steps.emplace_back(CharacterMap(step["precompiled_charsmap"]));
  } else if (type == "Strip") {
    steps.emplace_back([left = step["strip_left"].flag_or(true),
                        right = step["strip_right"].flag_or(true)](TracedView input) {
      return stripped(input, left, right);
    });
  } else if (type == "Replace") {
    step["pattern"]["Regex"].require_one_of({" {2,}"});
    step["content"].require_one_of({" ", "▁"});
    steps.emplace_back([content = step["content"].text()](TracedView input) {
      return with_runs_of_spaces_replaced(input, content);
    });
  } else {
    step["type"].refuse("BertNormalizer by itself, outside a Sequence");
  }
}

}  // namespace

Normalizer Normalizer::parse(const Setting& description) {
  if (description && description["type"] && description["type"].text() == "BertNormalizer") {
    return {{.clean_text = description["clean_text"].flag_or(true),
             .handle_chinese_chars = description["handle_chinese_chars"].flag_or(true),
             .strip_accents = description["strip_accents"].optional_flag(),
             .lowercase = description["lowercase"].flag_or(true)}};
  }
  Normalizer normalizer{{.clean_text = false, .handle_chinese_chars = false, .lowercase = false}};
  if (description) add_steps(description, normalizer);
  return normalizer;
}

Traced Normalizer::apply(std::string_view text, size_t origin) const {
  Traced result = BertSteps(bert).run(text, origin);
  for (const auto& step : later_steps) result = step(result);
  return result;
}

}  // namespace tapegrad::io
