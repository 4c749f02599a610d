#include <algorithm>

#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"
#include "tapegrad/io/text.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/tasks/catalogue.h"
#include "tapegrad/tasks/metrics.h"
#include "windows.h"

namespace tapegrad::tasks {
namespace {

/// A flag in the folder of a model that was trained on some questions without an answer.
constexpr const char* kMayHaveNoAnswer = "may_have_no_answer";

/// Where a window comes from.
struct Passage {
  size_t example;
  Window window;
};

/// A Dataset's alignment.
struct Questions {
  std::vector<Passage> passages;
  std::vector<io::Tokens> contexts;
};

struct Candidate {
  /// The sum of the logits of its two ends, by which candidates from all windows compete.
  float logit = 0;
  /// The product of their probabilities within the window.
  float probability = 0;
  io::Span span;
};

/// The best answer so far, and the lowest score that any window gave to the empty answer.
struct Contest {
  std::optional<Candidate> best;
  std::optional<Candidate> none;
};

/// The answer's tokens. If no window holds them all, as many from the first on as any does.
io::Span tokens_of(io::Span answer, const io::Tokens& context, std::span<const Window> windows) {
  const auto& offsets = context.offsets;
  const int64_t first =
      std::ranges::upper_bound(offsets, answer.begin, {}, &io::Span::end) - offsets.begin();
  const int64_t end =
      std::ranges::lower_bound(offsets, answer.end, {}, &io::Span::begin) - offsets.begin();
  int64_t reach = 0;
  for (const Window window : windows) {
    if (window.begin <= first) reach = window.end;
  }
  return {first, std::min(end, reach)};
}

/// The first and last of those in an input whose window begins at `start`. Token 0 is "not here".
std::vector<int64_t> ends_in(io::Span answer, Window window, int64_t start) {
  if (answer.begin < window.begin || answer.end > window.end || answer.begin >= answer.end)
    return {0, 0};
  return {start + answer.begin - window.begin, start + answer.end - 1 - window.begin};
}

bool lacks_answers(const Examples& examples) {
  return std::ranges::any_of(examples.rows,
                             [](auto& row) { return row.spans.empty() && row.labels.empty(); });
}

/// By our flag, or by the key of Transformers' pipeline or of its training script.
bool says_it_may_abstain(const models::ModelConfig& config) {
  const auto keys = io::SortedJson::parse(config.other_keys);
  const auto is_true = [&](const char* path) {
    const io::SortedJson::json_pointer key(path);
    return keys.contains(key) && keys[key] == true;
  };
  return config.finetuning.task_flags.contains(kMayHaveNoAnswer) ||
         std::ranges::any_of(
             std::array{"/handle_impossible_answer", "/version_2_with_negative",
                        "/task_specific_params/question-answering/handle_impossible_answer"},
             is_true);
}

/// Finds the answer to a question as a span of its context.
class QuestionAnswering final : public TextTask {
 public:
  explicit QuestionAnswering(TaskParts parts) : TextTask(std::move(parts)) {
    preprocessor_.require_pairs();
    require(options_.null_score_diff_threshold == 0 ||
                options_.handle_impossible_answer.value_or(says_it_may_abstain(config())),
            "{} needs {}", "null_score_diff_threshold"_option, "handle_impossible_answer"_option);
  }

  Dataset encode(const Examples& examples) const override {
    require_most_answers(examples);
    return cut(examples.rows);
  }

  Variable summed_loss(const Dataset& data, Rows rows) const override {
    std::vector<int64_t> ends;
    for (const int64_t row : rows)
      std::ranges::copy(data.targets[row].positions, std::back_inserter(ends));
    const models::TokenBatch batch = data.pack(rows);
    return sum(models::span_losses(model()(batch), batch.sequences,
                                   Tensor::from(ends, {std::ssize(rows), 2})));
  }

  std::vector<std::string> metric_names(const Examples& /*examples*/) const override {
    return {"exact_match", "f1", "loss"};
  }

  Evaluation evaluate(const Examples& examples, const Dataset& data) const override {
    Evaluation result{.rows = std::ssize(examples.rows), .labels_are_private = true};
    const std::vector<Prediction> predictions =
        answer(examples.rows, data, lacks_answers(examples), &result.metrics["loss"]);

    AnswerScores total;
    for (size_t row = 0; row < predictions.size(); ++row) {
      const Example& example = examples.rows[row];
      const Finding& found = predictions[row].findings[0];
      std::vector<std::string> answers = example.labels;
      for (const io::Span span : example.spans) answers.emplace_back(part_of(*example.pair, span));
      if (answers.empty()) answers.emplace_back();
      AnswerScores best;
      for (const std::string& expected : answers) {
        const auto [exact_match, f1] = score_answer(found.text, expected);
        best = {std::max(best.exact_match, exact_match), std::max(best.f1, f1)};
      }
      total = {total.exact_match + best.exact_match, total.f1 + best.f1};
      if (best.f1 > 0) continue;
      result.add(example, {example.text, answers[0], found.text, found.score});
    }
    const double to_percent = 100 / static_cast<double>(result.rows);
    result.metrics.insert(
        {{"exact_match", total.exact_match * to_percent}, {"f1", total.f1 * to_percent}});
    return result;
  }

  std::vector<Prediction> predict(std::span<const Example> examples) const override {
    return answer(examples, cut(examples), /*may_lack_answers=*/false, nullptr);
  }

  io::Json to_json(const Prediction& prediction) const override {
    const Finding& found = prediction.findings.at(0);
    return {
        {"answer", found.text}, {"start", found.start}, {"end", found.end}, {"score", found.score}};
  }

  Cells to_cells(const Prediction& prediction) const override {
    return {prediction.findings.at(0).text, to_line(prediction.findings.at(0).score)};
  }

 private:
  Dataset cut(std::span<const Example> examples) const {
    constexpr int64_t kLongestQuestion = 64;
    const io::Tokenizer& tokenizer = preprocessor_.tokenizer();
    const int64_t room = preprocessor_.max_length() - tokenizer.special_count(/*pair=*/true);
    Dataset data;
    Questions questions{.contexts = preprocessor_.tokenize(examples)};
    for (size_t row = 0; row < examples.size(); ++row) {
      const Example& example = examples[row];
      require(example.pair.has_value(), "a question needs a context, as the second text of a pair");
      const io::Tokens& context = questions.contexts[row];
      std::vector<int32_t> question = tokenizer.tokenize(io::trim(example.text)).ids;
      // A question is cut only if the two do not fit together, and then keeps a fair share.
      const int64_t allowed =
          std::max(room - std::ssize(context.ids), std::min(kLongestQuestion, room / 2));
      const bool is_cut = std::ssize(question) > allowed;
      if (is_cut) question.resize(allowed);

      const std::vector<Window> windows =
          slide(std::ssize(context.ids), room - std::ssize(question), options_.doc_stride);
      const io::Span answer =
          example.spans.empty() ? io::Span() : tokens_of(example.spans[0], context, windows);
      for (const Window window : windows) {
        io::Encoding& input = data.inputs.emplace_back(tokenizer.frame(
            question, std::span(context.ids).subspan(window.begin, window.end - window.begin)));
        input.truncated = is_cut;
        data.targets.push_back({.positions = ends_in(answer, window, input.second.begin)});
        questions.passages.push_back({row, window});
      }
    }
    data.alignment = std::move(questions);
    return data;
  }

  /// `logits` are a window's, and its context begins at `start` among them.
  void compete(const Tensor& logits, int64_t start, std::span<const io::Span> offsets,
               Contest& contest) const {
    const int64_t count = std::ssize(offsets);
    const Tensor eligible =
        concat({logits.slice(0, start, start + count), logits.slice(0, 0, 1)}).value();
    const auto logit = eligible.to_vector<float>();
    const auto probability = softmax(eligible, 0).value().to_vector<float>();
    const auto candidate = [&](int64_t first, int64_t last, io::Span span) {
      return Candidate{logit[2 * first] + logit[2 * last + 1],
                       probability[2 * first] * probability[2 * last + 1], span};
    };

    const Candidate none = candidate(count, count, {});
    if (!contest.none || none.logit < contest.none->logit) contest.none = none;
    for (int64_t first = 0; first < count; ++first) {
      for (int64_t last = first; last < count && last - first < options_.max_answer_length;
           ++last) {
        const Candidate span = candidate(first, last, {offsets[first].begin, offsets[last].end});
        if (!contest.best || span.logit > contest.best->logit) contest.best = span;
      }
    }
  }

  std::vector<Prediction> answer(std::span<const Example> examples, const Dataset& data,
                                 bool may_lack_answers, double* mean_loss) const {
    const bool may_abstain = options_.handle_impossible_answer.value_or(
        may_lack_answers || says_it_may_abstain(config()));
    const auto& questions = std::any_cast<const Questions&>(data.alignment);
    std::vector<Contest> contests(examples.size());
    const auto compute = [&](const models::TokenBatch& batch, size_t /*first*/) {
      return on_host(model()(batch));
    };
    const Tensor all_logits = all_outputs(data.inputs, {2, /*are_for_tokens=*/true, compute});
    const auto has_loss = [&](const Passage& passage) {
      return !lacks_its_answer(examples[passage.example]);
    };
    const auto losses = static_cast<double>(std::ranges::count_if(questions.passages, has_loss));
    int64_t end = 0;
    for (size_t i = 0; i < data.inputs.size(); ++i) {
      const int64_t start = std::exchange(end, end + std::ssize(data.inputs[i].ids));
      const Tensor logits = all_logits.slice(0, start, end);
      const auto& [row, window] = questions.passages[i];
      compete(logits, data.inputs[i].second.begin,
              std::span(questions.contexts[row].offsets)
                  .subspan(window.begin, window.end - window.begin),
              contests[row]);
      if (mean_loss == nullptr || !has_loss(questions.passages[i])) continue;
      const Tensor ends = Tensor::from(data.targets[i].positions, {1, 2});
      *mean_loss +=
          models::span_losses(logits, Sequences::uniform(1, end - start), ends).item() / losses;
    }

    std::vector<Prediction> predictions;
    for (size_t row = 0; row < examples.size(); ++row) {
      const auto& [best, none] = contests[row];
      const bool declines =
          !best || (may_abstain && none->logit - best->logit > options_.null_score_diff_threshold);
      const Candidate& chosen = declines ? *none : *best;
      predictions.push_back(
          {.findings = {Locator(*examples[row].pair).find(chosen.span, "", chosen.probability)}});
    }
    for (size_t i = 0; i < data.inputs.size(); ++i) {
      predictions[questions.passages[i].example].truncated = data.inputs[i].truncated;
    }
    return predictions;
  }
};

void configure_questions(models::ModelFolder& folder, const TaskOptions& options,
                         const Examples& training) {
  if (options.handle_impossible_answer == true || lacks_answers(training)) {
    folder.config.finetuning.task_flags.insert(kMayHaveNoAnswer);
  }
}

}  // namespace

TaskDefinition question_answering() {
  return {
      .name = "question_answering",
      .make = make_task<QuestionAnswering>,
      .schema = {data::Target::kAnswers, {data::Schema::Names{"question", "context"}}, {"answers"}},
      .head = models::HeadKind::kQuestionAnswering,
      .pipeline_tag = "question-answering",
      .options = {"doc_stride", "max_answer_length", "handle_impossible_answer",
                  "null_score_diff_threshold"},
      .preferred_length = 384,
      .configure = configure_questions};
}

}  // namespace tapegrad::tasks
