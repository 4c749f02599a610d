#include <algorithm>

#include "tapegrad/core/require.h"
#include "tapegrad/data/tags.h"
#include "tapegrad/io/text.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/tasks/catalogue.h"
#include "tapegrad/tasks/metrics.h"
#include "windows.h"
#include "words.h"

namespace tapegrad::tasks {
namespace {

using data::entities_in;
using data::Entity;
using data::entity_type;

std::vector<std::string_view> tags_of(const Sentence& words) {
  std::vector<std::string_view> tags;
  tags.reserve(words.size());
  for (const Word& word : words) tags.push_back(word.tag);
  return tags;
}

/// A tag for each word, from the word's first token.
class TokenClassification final : public TextTask {
 public:
  explicit TokenClassification(TaskParts parts) : TextTask(std::move(parts)) {
    const auto is_number = [](const std::string& tag) { return io::parse_number(tag).has_value(); };
    require(!std::ranges::all_of(config().labels, is_number),
            "the tags are numbers, which do not say where entities begin; give their names, such "
            "as O,B-PER,I-PER, in {}",
            "label_names"_option);
  }

  /// The alignment is each example's words, with their expected tags.
  Dataset encode(const Examples& examples) const override {
    std::vector<Sentence> sentences;
    Dataset data = cut(examples.rows, sentences);
    const std::vector<int64_t> ids = label_ids(examples, model_classes());
    auto id = ids.begin();
    auto window = data.targets.begin();
    for (size_t row = 0; row < sentences.size(); ++row) {
      require(sentences[row].size() == examples.rows[row].all_labels().size(),
              "{}:{}: the row needs a tag for each word", examples.source, examples.rows[row].line);
      for (Word& word : sentences[row]) {
        word.tag = config().labels[*id];
        if (word.first_token) {
          window->classes.push_back(*id);
          if (window->classes.size() == window->positions.size()) ++window;
        }
        ++id;
      }
    }
    data.alignment = std::move(sentences);
    return data;
  }

  void balance_classes(const Dataset& data) override {
    class_weights_ = balancing_weights(data, config().labels.size());
  }

  void smooth_labels(double factor) override { smoothing_ = factor; }

  int64_t count_targets(const Dataset& data, Rows rows) const override {
    int64_t words = 0;
    for (const int64_t row : rows) words += std::ssize(data.targets[row].classes);
    return words;
  }

  Variable summed_loss(const Dataset& data, Rows rows) const override {
    std::vector<int64_t> classes;
    for (const int64_t row : rows)
      std::ranges::copy(data.targets[row].classes, std::back_inserter(classes));
    const Variable logits = word_logits(
        data.pack(rows), [&](size_t i) -> auto& { return data.targets[rows[i]]; });
    return cross_entropy(
        logits, Tensor::from(classes),
        {.weight = class_weights_, .label_smoothing = smoothing_, .reduction = Reduction::kSum});
  }

  std::vector<std::string> metric_names(const Examples& /*examples*/) const override {
    return {"accuracy", "f1", "loss", "precision", "recall"};
  }

  Evaluation evaluate(const Examples& examples, const Dataset& data) const override {
    const auto& expected = std::any_cast<const std::vector<Sentence>&>(data.alignment);
    std::vector<Sentence> predicted = expected;
    std::vector<int64_t> classes;
    for (const Targets& targets : data.targets)
      std::ranges::copy(targets.classes, std::back_inserter(classes));
    double loss = 0;
    Evaluation result{.rows = std::ssize(expected), .confusion = {.counts_words = true}};
    tag(data, predicted, [&](const Tensor& logits, size_t first) {
      const auto own = std::span(classes).subspan(first, logits.size(0));
      add_cross_entropies(logits, own, loss);
      keep(logits, Tensor::from<int64_t>({own.begin(), own.end()}), result.outputs);
    });
    for (const Sentence& words : expected) {
      result.outputs.words.push_back(std::ranges::count_if(
          words, [](const Word& word) { return word.first_token.has_value(); }));
    }

    result.metrics["loss"] = loss / static_cast<double>(classes.size());
    compare_words(examples, expected, predicted, result);
    compare_entities(expected, predicted, result);
    return result;
  }

  std::vector<Prediction> predict(std::span<const Example> examples) const override {
    std::vector<Sentence> sentences;
    tag(cut(examples, sentences), sentences);
    std::vector<Prediction> predictions(examples.size());
    for (size_t row = 0; row < examples.size(); ++row) {
      const Sentence& words = sentences[row];
      if (!examples[row].spans.empty()) {
        for (const Word& word : words) predictions[row].tags.emplace_back(word.tag);
      }
      Locator locator(examples[row].text);
      for (const auto& [type, begin, end] : entities_in(tags_of(words))) {
        float total = 0;
        for (size_t i = begin; i < end; ++i) total += words[i].probability;
        predictions[row].findings.push_back(
            locator.find({words[begin].span.begin, words[end - 1].span.end}, std::string(type),
                         total / static_cast<float>(end - begin)));
      }
    }
    return predictions;
  }

  io::Json to_json(const Prediction& prediction) const override {
    io::Json entities = io::Json::array();
    for (const auto& [label, score, text, start, end] : prediction.findings) {
      entities.push_back(
          {{"label", label}, {"start", start}, {"end", end}, {"text", text}, {"score", score}});
    }
    io::Json json{{"entities", entities}};
    if (!prediction.tags.empty()) json["tags"] = prediction.tags;
    return json;
  }

 private:
  /// The windows over the examples. Their positions are, in order, those of all words with a token.
  Dataset cut(std::span<const Example> examples, std::vector<Sentence>& sentences) const {
    for (const Example& example : examples)
      require(!example.pair, "a pair of texts cannot be tagged");
    std::vector<io::Tokens> tokens = preprocessor_.tokenize(examples);
    Dataset data;
    for (size_t row = 0; row < examples.size(); ++row) {
      if (examples[row].spans.empty())
        separate_words(examples[row].text, preprocessor_.tokenizer(), tokens[row]);
      std::vector<int64_t> first_tokens;
      for (const Word& word : sentences.emplace_back(words_of(examples[row], tokens[row]))) {
        if (word.first_token) first_tokens.push_back(*word.first_token);
      }
      add_windows(tokens[row].ids, first_tokens, preprocessor_, options_.doc_stride, data);
    }
    return data;
  }

  Variable word_logits(const models::TokenBatch& batch,
                       const std::function<const Targets&(size_t)>& targets_of) const {
    return index_select(model()(batch), 0, tokens_at(batch, targets_of));
  }

  /// Gives each word the model's tag. `watch` sees the logits of those that have a token, in parts,
  /// with the number of such words before each part.
  void tag(const Dataset& data, std::vector<Sentence>& sentences,
           const std::function<void(const Tensor&, size_t first)>& watch = {}) const {
    const auto compute = [&](const models::TokenBatch& batch, size_t first) {
      return on_host(word_logits(
          batch, [&](size_t i) -> auto& { return data.targets[first + i]; }));
    };
    std::vector<Choice> choices;
    for_each_part(data.inputs, {std::ssize(config().labels), /*are_for_tokens=*/true, compute},
                  [&](const Tensor& logits) {
                    if (watch) watch(logits, choices.size());
                    std::ranges::copy(best_classes(logits), std::back_inserter(choices));
                  });
    auto choice = choices.begin();
    for (Sentence& words : sentences) {
      for (Word& word : words) {
        word.tag = word.first_token ? std::string_view(config().labels[choice->id]) : "O";
        if (word.first_token) word.probability = choice++->probability;
      }
    }
  }

  void compare_words(const Examples& examples, const std::vector<Sentence>& expected,
                     const std::vector<Sentence>& predicted, Evaluation& result) const {
    std::map<std::string_view, int64_t> place_of_type{{"", 0}};
    for (const std::string& label : config().labels) place_of_type[entity_type(label)];
    for (auto& [type, place] : place_of_type) {
      place = std::ssize(result.confusion.labels);
      result.confusion.labels.emplace_back(type.empty() ? "O" : type);
    }

    Tally words;
    for (size_t row = 0; row < expected.size(); ++row) {
      for (size_t i = 0; i < expected[row].size(); ++i) {
        const std::string_view tag = expected[row][i].tag;
        const Word& word = predicted[row][i];
        words += {.expected = 1, .right = tag == word.tag};
        ++result.confusion
              .counts[{place_of_type[entity_type(tag)], place_of_type[entity_type(word.tag)]}];
        if (tag == word.tag) continue;
        const Example& example = examples.rows[row];
        result.add(example, {.text = in_context(example.text, expected[row], i),
                             .expected = std::string(tag),
                             .predicted = std::string(word.tag),
                             .confidence = word.probability,
                             .word = i + 1});
      }
    }
    result.metrics["accuracy"] = words.metrics().recall;
  }

  static std::string in_context(std::string_view text, const Sentence& words, size_t i) {
    constexpr size_t kEachSide = 12;
    const io::Span word = words[i].span;
    return fmt::format(
        "{}⟦{}⟧{}", part_of(text, {words[i - std::min(i, kEachSide)].span.begin, word.begin}),
        part_of(text, word),
        part_of(text, {word.end, words[std::min(i + kEachSide, words.size() - 1)].span.end}));
  }

  static void compare_entities(const std::vector<Sentence>& expected,
                               const std::vector<Sentence>& predicted, Evaluation& result) {
    std::map<std::string_view, Tally> tallies;
    for (size_t row = 0; row < expected.size(); ++row) {
      std::vector<Entity> truth = entities_in(tags_of(expected[row]));
      std::ranges::sort(truth);
      for (const Entity& entity : truth) ++tallies[entity.type].expected;
      for (const Entity& entity : entities_in(tags_of(predicted[row]))) {
        tallies[entity.type] +=
            {.predicted = 1, .right = std::ranges::binary_search(truth, entity)};
      }
    }
    Tally all;
    for (const auto& [type, tally] : tallies) {
      all += tally;
      result.classes.push_back(tally.metrics(std::string(type)));
    }
    const ClassMetrics total = all.metrics();
    result.metrics.insert(
        {{"f1", total.f1}, {"precision", total.precision}, {"recall", total.recall}});
  }

  Tensor class_weights_;
  double smoothing_ = 0;
};

}  // namespace

TaskDefinition token_classification() {
  return {.name = "token_classification",
          .make = make_task<TokenClassification>,
          .schema = {data::Target::kTags,
                     {{"text"}, {"sentence"}},
                     {"ner_tags", "tags", "label", "labels"},
                     {"ner", "spans", "entities"}},
          .head = models::HeadKind::kTokenClassification,
          .pipeline_tag = "token-classification",
          .options = {"doc_stride"}};
}

}  // namespace tapegrad::tasks
