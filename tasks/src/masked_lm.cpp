#include <cmath>
#include <numeric>

#include "tapegrad/core/random.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"
#include "tapegrad/ops/loss.h"
#include "tapegrad/tasks/catalogue.h"
#include "windows.h"

namespace tapegrad::tasks {
namespace {

/// Guesses hidden tokens from those around them.
class MaskedLm final : public TextTask {
 public:
  explicit MaskedLm(TaskParts parts) : TextTask(std::move(parts)) {
    require(preprocessor_.tokenizer().mask_id().has_value(), "the tokenizer has no mask token");
  }

  /// A long text goes on in the next window. Any token but a special one is a possible target.
  Dataset encode(const Examples& examples) const override {
    require(!options_.doc_stride,
            "{} is for filling masks; in training and evaluation, windows do not overlap",
            "doc_stride"_option);
    Dataset data;
    for (const io::Tokens& tokens : tokenize(examples.rows)) {
      std::vector<int64_t> ordinary;
      for (int64_t i = 0; i < std::ssize(tokens.ids); ++i) {
        if (!preprocessor_.tokenizer().is_special(tokens.ids[i])) ordinary.push_back(i);
      }
      add_windows(tokens.ids, ordinary, preprocessor_, /*doc_stride=*/0, data);
    }
    return data;
  }

  int64_t count_targets(const Dataset& data, Rows rows) const override {
    return std::ssize(classes_in(masked(data, rows, random_state()).targets));
  }

  Variable summed_loss(const Dataset& data, Rows rows) const override {
    const Dataset hidden = masked(data, rows, random_state());
    return cross_entropy(logits_of(models::TokenBatch::pack(hidden.inputs), hidden.targets),
                         Tensor::from(classes_in(hidden.targets)), {.reduction = Reduction::kSum});
  }

  std::vector<std::string> metric_names(const Examples& /*examples*/) const override {
    return {"loss", "masked_accuracy", "perplexity"};
  }

  /// The same tokens are hidden every time, so that metrics can be compared.
  Evaluation evaluate(const Examples& examples, const Dataset& data) const override {
    std::vector<int64_t> rows(data.inputs.size());
    std::iota(rows.begin(), rows.end(), 0);
    const Dataset hidden = masked(data, rows, RandomState());

    // Only two numbers of each token's logits leave its batch: its loss, and whether it is right.
    const Tensor outputs =
        at_positions(hidden, [](const Tensor& logits, const std::vector<int64_t>& classes) {
          const std::vector<float> losses = cross_entropies(logits, classes);
          std::vector<float> pairs;
          for (size_t i = 0; const Choice choice : best_classes(logits)) {
            pairs.insert(pairs.end(), {losses[i], choice.id == classes[i] ? 1.0F : 0.0F});
            ++i;
          }
          return pairs;
        });
    const auto total_of = [&](int64_t column) {
      const auto values = outputs.select(1, column).to_vector<double>();
      return std::accumulate(values.begin(), values.end(), 0.0);
    };
    const double loss = total_of(0);
    const double right = total_of(1);
    const auto count = static_cast<double>(outputs.size(0));
    require(count > 0, "{}: there is too little text for any token to be masked", examples.source);
    return {.rows = std::ssize(examples.rows),
            .metrics = {{"masked_accuracy", right / count},
                        {"loss", loss / count},
                        {"perplexity", std::exp(loss / count)}}};
  }

  /// The best token for each mask that the texts hold.
  std::vector<Prediction> predict(std::span<const Example> examples) const override {
    const io::Tokenizer& tokenizer = preprocessor_.tokenizer();
    const std::vector<io::Tokens> tokens = tokenize(examples);
    std::vector<std::vector<int64_t>> masks(examples.size());
    Dataset data;
    for (size_t row = 0; row < examples.size(); ++row) {
      for (int64_t i = 0; i < std::ssize(tokens[row].ids); ++i) {
        if (tokens[row].ids[i] == tokenizer.mask_id()) masks[row].push_back(i);
      }
      require(
          !masks[row].empty(),
          "the model only fills masks, and a text has no {}; for another task, fine-tune it first",
          tokenizer.id_to_token(*tokenizer.mask_id()));
      add_windows(tokens[row].ids, masks[row], preprocessor_, options_.doc_stride, data);
    }
    const Tensor choices = at_positions(data, [&](const Tensor& logits, const auto& /*classes*/) {
      std::vector<float> pairs;
      // The table may have spare rows, which no token stands for.
      for (const auto [id, probability] : best_classes(logits.slice(1, 0, tokenizer.vocab_size())))
        pairs.insert(pairs.end(), {static_cast<float>(id), probability});
      return pairs;
    });

    std::vector<Prediction> predictions(examples.size());
    const auto* choice = choices.data<float>();
    for (size_t row = 0; row < examples.size(); ++row) {
      Locator locator(examples[row].text);
      for (const int64_t mask : masks[row]) {
        const std::array id{static_cast<int32_t>(*choice++)};
        const float probability = *choice++;
        predictions[row].findings.push_back(locator.find(
            tokens[row].offsets[mask], std::string(io::trim(tokenizer.decode(id))), probability));
      }
    }
    return predictions;
  }

  io::Json to_json(const Prediction& prediction) const override {
    io::Json masks = io::Json::array();
    for (const Finding& one : prediction.findings) {
      masks.push_back(
          {{"token", one.label}, {"start", one.start}, {"end", one.end}, {"score", one.score}});
    }
    return {{"masks", masks}};
  }

 private:
  std::vector<io::Tokens> tokenize(std::span<const Example> examples) const {
    for (const Example& example : examples)
      require(!example.pair, "a masked LM takes single texts");
    return preprocessor_.tokenize(examples);
  }

  /// BERT's recipe: of the chosen tokens, 80% become the mask, 10% a random token, and 10% stay.
  Dataset masked(const Dataset& data, Rows rows, const RandomState& state) const {
    const io::Tokenizer& tokenizer = preprocessor_.tokenizer();
    const auto is_below = [](uint32_t word, double share) { return word < share * 0x1p32; };
    Dataset hidden;
    for (const int64_t row : rows) {
      const Philox stream = stream_for_row(state, row);
      std::vector<int32_t>& ids = hidden.inputs.emplace_back(data.inputs[row]).ids;
      Targets& targets = hidden.targets.emplace_back();
      for (const int64_t position : data.targets[row].positions) {
        const auto [whether, how, which, unused] = stream.block(position);
        if (!is_below(whether, options_.mlm_probability)) continue;
        targets.positions.push_back(position);
        targets.classes.push_back(ids[position]);
        if (is_below(how, 0.9))
          ids[position] = static_cast<int32_t>(which % tokenizer.vocab_size());
        if (is_below(how, 0.8)) ids[position] = *tokenizer.mask_id();
      }
    }
    return hidden;
  }

  static std::vector<int64_t> classes_in(std::span<const Targets> all) {
    std::vector<int64_t> classes;
    for (const Targets& targets : all)
      std::ranges::copy(targets.classes, std::back_inserter(classes));
    return classes;
  }

  Variable logits_of(const models::TokenBatch& batch, std::span<const Targets> targets) const {
    return model().at_tokens(batch, tokens_at(
                                        batch, [&](size_t i) -> auto& { return targets[i]; }));
  }

  /// [positions, 2]: the pairs that `condense` makes of a batch's logits and classes there.
  using Condense = std::function<std::vector<float>(const Tensor&, const std::vector<int64_t>&)>;
  Tensor at_positions(const Dataset& data, const Condense& condense) const {
    const auto compute = [&](const models::TokenBatch& batch, size_t first) {
      const auto targets = std::span(data.targets).subspan(first, batch.sequences.count());
      const Tensor logits = on_host(logits_of(batch, targets));
      return Tensor::from(condense(logits, classes_in(targets)), {logits.size(0), 2});
    };
    return all_outputs(data.inputs, {2, /*are_for_tokens=*/true, compute});
  }
};

}  // namespace

TaskDefinition masked_lm() {
  return {.name = "masked_lm",
          .make = make_task<MaskedLm>,
          .schema = data::Schema::plain_texts(),
          .head = models::HeadKind::kMaskedLm,
          .pipeline_tag = "fill-mask",
          .options = {"mlm_probability", "doc_stride"},
          .pretraining_note =
              "The model only fills masks, so any labels are ignored; for another task, fine-tune "
              "it first"};
}

}  // namespace tapegrad::tasks
