#include <array>

#include "fuzzer.h"
#include "tapegrad/data/labels.h"
#include "tapegrad/data/reader.h"
#include "tapegrad/io/text.h"

namespace tapegrad::fuzz {
namespace {

using data::ExampleReader;
using data::Target;

void check_example(const data::Example& example, Target target, bool has_labels) {
  const std::string& whole = target == Target::kAnswers ? example.pair.value() : example.text;
  check(io::is_valid_utf8(example.text) && io::is_valid_utf8(whole), "a text is UTF-8");
  for (const std::string& label : example.all_labels())
    check(io::is_valid_utf8(label) && !label.empty(), "a label is UTF-8, and not empty");
  for (const io::Span span : example.spans) {
    check(0 <= span.begin && span.begin <= span.end && span.end <= std::ssize(whole),
          "a span is in its text");
    const std::string part = whole.substr(span.begin, span.end - span.begin);
    check(target != Target::kAnswers || std::ranges::count(example.labels, part) > 0,
          "a span is an answer");
  }
  if (!has_labels) return;
  check(target != Target::kTags || example.labels.size() == example.spans.size(),
        "each word has a tag");
  check(target != Target::kClass || !example.label.empty(), "each row has a label");
}

/// For training and for prediction, with the options that the first byte chooses.
void read_every_way(const char* name, std::string_view input, const data::Schema& schema,
                    std::span<const data::ColumnOptions> choices) {
  if (input.empty()) return;
  const data::ColumnOptions& options = choices[static_cast<uint8_t>(input[0]) % choices.size()];
  const std::filesystem::path file = write(name, input.substr(1));
  accepts([&] { data::evident_target(file, options); });
  for (const bool has_labels : {true, false}) {
    accepts([&] {
      ExampleReader reader(
          file, schema, options,
          has_labels ? ExampleReader::Labels::kRequired : ExampleReader::Labels::kIgnored);
      if (!has_labels) {
        reader.check();
        check(accepts([&] {
                while (const auto example = reader.next())
                  check_example(*example, schema.target, false);
              }),
              "a file that has been checked can be read");
        return;
      }
      const data::Examples all = reader.read_all();
      for (const data::Example& example : all.rows) check_example(example, schema.target, true);
      for (const std::string& note : all.notes) check(io::is_valid_utf8(note), "a note is UTF-8");
      if (schema.has_classes() && !all.rows.empty())
        require_likely_classes(all, distinct_labels(all), schema.target, false);
    });
  }
}

const data::Schema kTagged{Target::kTags, {{"text"}}, {"ner_tags", "tags", "label", "spans"}};

}  // namespace

void conll(std::string_view input) {
  const std::array<data::ColumnOptions, 3> choices{
      {{},
       {.column_names = {"id", "word", "tag"}},
       {.text_column_names = {"form"}, .label_column_name = "xpos"}}};
  read_every_way(input.size() % 2 == 0 ? "a.txt" : "a.conllu", input, kTagged, choices);
}

void squad(std::string_view input) {
  const data::Schema schema{
      Target::kAnswers, {data::Schema::Names{"question", "context"}}, {"answers"}};
  read_every_way("a.json", input, schema, std::array<data::ColumnOptions, 1>{});
}

/// Tables, lines and what their cells hold. The first byte chooses the file's name and the target.
void examples(std::string_view input) {
  constexpr std::array kNames{"a.csv", "a.jsonl", "a.txt"};
  const std::array<data::Schema, 4> schemas{
      {{Target::kClass}, {Target::kClasses}, kTagged, data::Schema::plain_texts()}};
  const std::array<data::ColumnOptions, 6> choices{
      {{},
       {.column_names = {"label", "text"}, .delimiter = " "},
       {.ignore_labels = {"", "NA"}, .quotechar = "'", .allow_ragged_rows = true},
       {.label_column_name = "a,b"},
       {.label_delimiter = "##"},
       {.text_column_names = {"a", "b", "text"}, .text_column_delimiter = " "}}};
  if (input.empty()) return;
  const auto first = static_cast<uint8_t>(input[0]);
  read_every_way(kNames[first % 3], input.substr(1),
                 first >= 128 ? data::Schema::similar_texts() : schemas[first / 3 % 4], choices);
}

}  // namespace tapegrad::fuzz
