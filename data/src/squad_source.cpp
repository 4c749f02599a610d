#include <cmath>
#include <deque>

#include "example_source.h"
#include "tapegrad/io/json.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
namespace {

using io::SortedJson;

const SortedJson& member(const SortedJson& object, const std::string& key,
                         SortedJson::value_t type) {
  const auto found = object.find(key);
  require(found != object.end() && found->type() == type, "expected {:?}, of type {}", key,
          SortedJson(type).type_name());
  return *found;
}

const std::string& text_at(const SortedJson& object, const std::string& key) {
  return member(object, key, SortedJson::value_t::string).get_ref<const std::string&>();
}

const SortedJson& list_at(const SortedJson& object, const std::string& key) {
  return member(object, key, SortedJson::value_t::array);
}

Example::Answer answer_of(const SortedJson& text, const SortedJson& start) {
  require(text.is_string(), "an answer needs a \"text\"");
  if (start.is_null()) return {text};
  // Data frames and spreadsheets turn 12 into 12.0 or "12".
  const double position =
      io::parse_number(start.is_string() ? start.get<std::string>() : start.dump()).value_or(0.5);
  require(std::abs(position) <= INT32_MAX && position == std::floor(position),
          "an \"answer_start\" is not a position");
  return {text, static_cast<int64_t>(position)};
}

/// SQuAD has a list of objects, and the `datasets` library an object of lists.
std::vector<Example::Answer> answers_in(const SortedJson& question, const std::string& key) {
  std::vector<Example::Answer> answers;
  if (question.contains(key) && question[key].is_object()) {
    const SortedJson starts = question[key].value("answer_start", SortedJson());
    for (const SortedJson& text : list_at(question[key], "text")) {
      const bool has_start = starts.is_array() && answers.size() < starts.size();
      answers.push_back(answer_of(text, has_start ? starts[answers.size()] : SortedJson()));
    }
    return answers;
  }
  for (const SortedJson& answer : list_at(question, key)) {
    answers.push_back(answer.is_object() ? answer_of(answer.value("text", SortedJson()),
                                                     answer.value("answer_start", SortedJson()))
                                         : answer_of(answer, nullptr));
  }
  return answers;
}

/// SQuAD's own nested JSON; or rows with a question, a context and answers, in an array or a line
/// each. A document that is not JSON Lines is read whole.
class SquadSource final : public ExampleSource {
 public:
  explicit SquadSource(const Request& request)
      : ExampleSource(request),
        lines_(request.open_lines()),
        answers_key_(request.options.label_column_name) {
    ColumnOptions others = request.options;
    keys_ = std::exchange(others.text_column_names, {});
    others.label_column_name.clear();
    require(!others.imply_a_table(), "{}: JSON questions take no option of a table but {} and {}",
            request.name(), "text_column_names"_option, "label_column_name"_option);
    if (keys_.empty()) keys_ = request.trained_columns;
    if (keys_.empty()) keys_ = request.schema.text_columns.at(0);
    if (answers_key_.empty()) answers_key_ = request.schema.label_columns.at(0);
    require(keys_.size() == 2, "the text columns must be two: the question's and the context's");
    header.text_columns = keys_;
    summary = fmt::format("questions from {:?} and contexts from {:?}", keys_[0], keys_[1]);
    if (request.wants_labels) summary += fmt::format(", with answers from {:?}", answers_key_);
    read_ahead();
  }

  std::optional<Example> next() override {
    read_ahead();
    if (waiting_.empty()) return std::nullopt;
    Example example = std::move(waiting_.front());
    waiting_.pop_front();
    return example;
  }

 private:
  void read_ahead() {
    while (waiting_.empty() && read_document()) {
    }
  }

  bool read_document() {
    std::string text;
    while (const auto part = lines_.next_part()) {
      text += *part;
      require(text.size() <= io::kMaxJsonBytes, "{} is over {} MiB; use JSON Lines", lines_.path(),
              io::kMaxJsonBytes >> 20);
      if (!text.ends_with('\n') && !text.ends_with('\r')) continue;
      if (io::trim(text).empty()) {
        if (is_lines_ == true) text.clear();
        continue;
      }
      // The first line tells: in JSON Lines it is whole by itself.
      if (!is_lines_.has_value()) is_lines_ = SortedJson::accept(text);
      if (*is_lines_) break;
    }
    if (io::trim(text).empty()) return false;

    const std::string place = is_lines_ == true
                                  ? fmt::format("{}:{}", lines_.path(), lines_.number())
                                  : lines_.path().native();
    const auto document = io::parse_json<SortedJson>(text, place);
    try {
      add_all(document.contains("data") ? list_at(document, "data") : document);
    } catch (const ValueError& error) {
      fail("{}: question {}: {}", place, count_ + 1, error.what());
    }
    return true;
  }

  void add_all(const SortedJson& item) {
    if (item.is_array()) {
      for (const SortedJson& one : item) add_all(one);
    } else if (item.contains("paragraphs")) {
      for (const SortedJson& paragraph : list_at(item, "paragraphs")) {
        for (const SortedJson& question : list_at(paragraph, "qas")) add(question, paragraph);
      }
    } else {
      add(item, item);
    }
  }

  void add(const SortedJson& question, const SortedJson& paragraph) {
    const SortedJson id = question.is_object() ? question.value("id", SortedJson()) : SortedJson();
    // The first question decides whether predictions have a column of ids.
    if (++count_ == 1 && (id.is_string() || id.is_number()))
      cell_columns = {"id", keys_[0], keys_[1]};
    std::optional<Example> example =
        attempt(count_, [&] { return example_in(question, paragraph); });
    if (!example) return;
    if (id.is_string() || id.is_number())
      example->id = id.is_string() ? id.get<std::string>() : id.dump();
    if (!request_.wants_labels) {
      example->cells = {{.is_literal = id.is_number(), .text = example->id},
                        {.column = 1, .text = example->text},
                        {.column = 2, .text = *example->pair}};
    }
    waiting_.push_back(*std::move(example));
  }

  Example example_in(const SortedJson& question, const SortedJson& paragraph) {
    const std::string& asked = text_at(question, keys_[0]);
    const std::string& context = text_at(paragraph, keys_[1]);
    require(asked.size() + context.size() <= io::kMaxLineBytes,
            "with its context, the question is over the limit of {} MiB", io::kMaxLineBytes >> 20);
    std::vector<Example::Answer> answers;
    if (request_.wants_labels) answers = answers_in(question, answers_key_);
    int64_t moved = 0;
    Example example = Example::from_question(asked, context, answers, &moved);
    if (moved > 0) notes.add("corrected the answer_start of {} question{}", count_);
    return example;
  }

  io::LineReader lines_;
  std::vector<std::string> keys_;
  std::string answers_key_;
  std::optional<bool> is_lines_;
  std::deque<Example> waiting_;
  int64_t count_ = 0;
};

}  // namespace

std::unique_ptr<ExampleSource> open_squad(const Request& request) {
  return std::make_unique<SquadSource>(request);
}

}  // namespace tapegrad::data
