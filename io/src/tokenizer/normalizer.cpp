#include "tokenizer/normalizer.h"

#include <algorithm>

#include "tapegrad/io/text.h"
#include "tokenizer/character_map.h"
#include "tokenizer/normal_form.h"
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

using NormalizerStep = std::function<Traced(TracedView)>;

constexpr BertNormalizer kNoBertSteps{
    .clean_text = false, .handle_chinese_chars = false, .lowercase = false};
constexpr std::string_view kRunsOfSpaces = " {2,}";
constexpr std::string_view kRunsOfWhiteSpace = R"(\s{2,}|[\n\r\t])";

NormalizerStep stripping(bool left, bool right) {
  return [=](TracedView input) {
    const std::string_view rest = left ? trim_start(input.text) : input.text;
    Traced result;
    result.append(input.of(right ? trim_end(rest) : rest));
    return result;
  };
}

/// The length of the match of one of those two patterns at the start of `text`, or zero.
size_t run_length(std::string_view text, bool only_spaces) {
  const size_t length = only_spaces ? std::min(text.find_first_not_of(' '), text.size())
                                    : text.size() - trim_start(text).size();
  if (length == 0) return 0;
  std::string_view after_first = text.substr(0, length);
  const char32_t first = take_code_point(after_first);
  return !after_first.empty() || first == '\n' || first == '\r' || first == '\t' ? length : 0;
}

/// A replacement comes from the last character of its run.
NormalizerStep replacing(std::string_view pattern, const std::string& replacement) {
  return [only_spaces = pattern == kRunsOfSpaces, replacement](TracedView input) {
    Traced result;
    size_t done = 0;
    for (size_t at = 0; at < input.text.size();) {
      const size_t length =
          is_continuation_byte(input.text[at]) ? 0 : run_length(input.text.substr(at), only_spaces);
      if (length == 0) {
        ++at;
        continue;
      }
      result.append(input.of(input.text.substr(done, at - done)));
      done = at += length;
      result.text += replacement;
      result.origins.resize(result.text.size(), input.origins[done - 1]);
    }
    result.append(input.of(input.text.substr(done)));
    return result;
  };
}

Traced lowered(TracedView input) {
  Traced result;
  for (std::string_view rest = input.text; !rest.empty();) {
    const uint32_t origin = input.of(rest).origins[0];
    for (const char32_t part : unicode::lowercase(take_code_point(rest)))
      result.append(part, origin);
  }
  return result;
}

void add_steps(const Setting& step, Normalizer& normalizer) {
  step["type"].require_one_of(
      {"BertNormalizer", "Lowercase", "NFC", "Precompiled", "Replace", "Sequence", "Strip"});
  const std::string type = step["type"].text();
  auto& steps = normalizer.later_steps;
  if (type == "Sequence") {
    step["normalizers"].for_each(
        [&](const std::string&, const Setting& one) { add_steps(one, normalizer); });
  } else if (type == "Precompiled") {
    steps.emplace_back(CharacterMap::from_base64(step["precompiled_charsmap"]));
  } else if (type == "Lowercase") {
    steps.emplace_back(lowered);
  } else if (type == "NFC") {
    steps.emplace_back(in_normal_form_c);
  } else if (type == "Strip") {
    steps.push_back(stripping(step["strip_left"].flag_or(true), step["strip_right"].flag_or(true)));
  } else if (type == "Replace") {
    step["pattern"]["Regex"].require_one_of({kRunsOfSpaces, kRunsOfWhiteSpace});
    step["content"].require_one_of({" ", "▁"});
    steps.push_back(replacing(step["pattern"]["Regex"].text(), step["content"].text()));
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
  Normalizer normalizer{kNoBertSteps};
  if (description) add_steps(description, normalizer);
  return normalizer;
}

Normalizer Normalizer::for_deberta(std::string_view character_map, bool lowers_case) {
  const NormalizerStep strip_right = stripping(/*left=*/false, /*right=*/true);
  Normalizer normalizer{kNoBertSteps};
  auto& steps = normalizer.later_steps;
  if (character_map.empty()) {
    steps = {replacing(kRunsOfWhiteSpace, " "), in_normal_form_c, strip_right};
  } else {
    steps = {CharacterMap(character_map), strip_right, replacing(kRunsOfSpaces, " ")};
  }
  if (lowers_case) steps.insert(steps.begin(), lowered);
  return normalizer;
}

Traced Normalizer::apply(std::string_view text, size_t origin) const {
  Traced result = BertSteps(bert).run(text, origin);
  for (const auto& step : later_steps) result = step(result);
  return result;
}

}  // namespace tapegrad::io
