#include <cmath>

#include "embedding/evaluation.h"
#include "embedding/gradient_cache.h"
#include "embedding/objective.h"
#include "embedding/prompts.h"
#include "regression.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/tasks/catalogue.h"
#include "tapegrad/tasks/metrics.h"

namespace tapegrad::tasks {
namespace {

constexpr std::string_view kUseEmbed =
    "the model makes vectors, not predictions; use embed, or in Python an Embedder";

std::vector<int64_t> parse_dimensions(const std::vector<std::string>& items, int64_t largest) {
  std::vector<int64_t> dimensions;
  for (const std::string& item : items) {
    const double number =
        item.find(',') == std::string::npos ? io::parse_number(item).value_or(0) : 0;
    require(number >= 1 && number <= static_cast<double>(largest) && number == std::floor(number) &&
                std::ranges::count(dimensions, number) == 0,
            "{} has {:?}, but must be a list of different whole numbers from 1 to the model's {}",
            "matryoshka_dims"_option, item, largest);
    dimensions.push_back(static_cast<int64_t>(number));
  }
  return dimensions;
}

/// A vector for each text, such that texts which belong together have a high cosine.
class Embedding final : public TextTask {
 public:
  explicit Embedding(TaskParts parts)
      : TextTask(std::move(parts)),
        dimension_(model().modules().truncated_dimension()),
        prefixes_(parse_dimensions(options_.matryoshka_dims, dimension_)),
        prompts_(model().modules().config(), options_, preprocessor_.tokenizer()) {}

  /// The folder gets the prompts and the length that it was trained with.
  io::CompanionFiles companions() const override {
    models::SentenceConfig saved = prompts_.recorded();
    saved.max_seq_length = preprocessor_.max_length();
    io::CompanionFiles files = model().companions();
    saved.write_to(files, config().spec().hidden_size);
    return files;
  }

  Dataset encode(const Examples& examples) const override {
    Dataset data;
    std::vector<std::string_view> texts;
    const auto& relations = data.relations.emplace<Relations>(examples, data.targets, texts);
    std::vector<Example> prompted(texts.size());
    for (size_t i = 0; i < texts.size(); ++i)
      prompted[i].text = prompts_.before(texts[i], relations.roles[i]);
    data.inputs = preprocessor_.encode(prompted);
    return data;
  }

  void begin_training(const Examples& examples, const Dataset& data, int64_t step_rows,
                      const TextTask* teacher, const models::Notify& notify) override {
    prompts_.require_used(Relations::of(data).form);
    const auto learns = [](const auto& named) {
      return named.second.requires_grad() && !named.first.starts_with("pooler.");
    };
    require(std::ranges::any_of(model().named_parameters(), learns),
            "{} leaves nothing to train, since an embedding model has no head",
            "freeze_layers"_option);

    const auto* embedder = dynamic_cast<const Embedding*>(teacher);
    require(teacher == embedder || dynamic_cast<const Regression*>(teacher) != nullptr,
            "the teacher must be an embedding model or a reranker");
    using enum Objective::Teacher;
    objective_.emplace(examples, data, options_.losses,
                       teacher == nullptr    ? kNone
                       : embedder != nullptr ? kEmbedder
                                             : kReranker,
                       prefixes_, step_rows);
    if (embedder != nullptr && objective_->copies_vectors()) {
      require(embedder->dimension_ == dimension_,
              "{} mse needs vectors of one size, but the teacher's have {} numbers and the "
              "student's {}",
              "distillation_loss"_option, embedder->dimension_, dimension_);
    }
    if (notify) notify("Loss: " + objective_->name());
  }

  Tensor consult(const TextTask& teacher, const Examples& examples, Dataset& data) const override {
    if (const auto* embedder = dynamic_cast<const Embedding*>(&teacher)) {
      // The inputs are numbered alike under any tokenizer and prompts.
      return std::any_cast<Relations&>(data.relations).taught =
                 embedder->all_vectors(embedder->encode(examples));
    }
    std::vector<Example> pairs;
    for (const Example& row : examples.rows) {
      pairs.push_back({row.text, row.pair});
      for (const std::string& negative : row.negatives) pairs.push_back({row.text, negative});
    }
    Tensor logits = dynamic_cast<const Regression&>(teacher).logits(pairs);
    for (const auto* next = logits.data<float>(); Targets & row : data.targets) {
      row.taught.assign(next, next + row.positions.size() - 1);
      next += row.taught.size();
    }
    return logits;
  }

  int64_t count_tokens(const Dataset& data, Rows rows) const override {
    return TextTask::count_tokens(data, Lineup(data, rows).inputs);
  }

  Variable summed_loss(const Dataset& data, Rows rows) const override {
    const Lineup lineup(data, rows);
    return objective_.value()(Relations::of(data), lineup, embed(data, lineup.inputs));
  }

  void differentiate(const Dataset& data, const Step& step) const override {
    const bool is_one_batch = step.ranks.size == 1 && step.batches.size() == 1;
    if (is_one_batch || !objective_.value().spans_step())
      return TextTask::differentiate(data, step);
    const Lineup all(data, step.rows);
    differentiate_with_cache(
        step,
        {.embed = [&](Rows rows) { return embed(data, Lineup(data, rows).inputs); },
         .width =
             [&](int64_t row) {
               return Lineup(data, {&row, 1}).width(0);
             },
         .loss =
             [&](const Variable& vectors) {
               return objective_.value()(Relations::of(data), all, vectors) / all.size();
             }},
        dimension_, model().encoder().word_table().device());
  }

  std::vector<std::string> metric_names(const Examples& examples) const override {
    require_measurable(examples);
    const Form form = form_of(examples);
    std::vector<std::string> names = RankingMetrics::names();
    if (form == Form::kScores) names = {"pearson", "spearman"};
    names.emplace_back("loss");
    for (const int64_t prefix : prefixes_) names.push_back(prefix_metric(form, prefix));
    return names;
  }

  Evaluation evaluate(const Examples& examples, const Dataset& data) const override {
    require_measurable(examples);
    const Form form = Relations::of(data).form;
    if (!objective_) {  // Training may validate on another form, and makes the similarity cosine.
      prompts_.require_used(form);
      require(model().modules().config().ranks_by_cosine(),
              "the model's similarity_fn_name is not supported: scores are computed by cosine");
    }
    const Tensor vectors = all_vectors(data);
    const auto evaluate_prefix = [&](int64_t dimension) {
      const Tensor prefix = vectors.slice(1, 0, dimension);
      return form == Form::kScores
                 ? evaluate_similarity(examples, data, prefix, loss_for(form, options_.losses.loss))
                 : evaluate_retrieval(examples, data, prefix);
    };
    Evaluation result = evaluate_prefix(dimension_);
    for (const int64_t prefix : prefixes_) {
      result.metrics[prefix_metric(form, prefix)] =
          (prefix == dimension_ ? result : evaluate_prefix(prefix)).metrics.at(main_metric(form));
    }
    return result;
  }

  std::vector<Prediction> predict(std::span<const Example> /*examples*/) const override {
    fail("{}", kUseEmbed);
  }
  io::Json to_json(const Prediction& /*prediction*/) const override { fail("{}", kUseEmbed); }

 private:
  static const char* main_metric(Form form) {
    return form == Form::kScores ? "spearman" : "ndcg@10";
  }
  static std::string prefix_metric(Form form, int64_t prefix) {
    return fmt::format("{}_dim{}", main_metric(form), prefix);
  }

  Variable embed(const models::TokenBatch& batch, std::span<const Role> roles) const {
    const Variable vectors =
        model().modules()(model().encoder(), batch, prompts_.skipped_tokens(roles));
    return cast(slice(vectors, 1, 0, dimension_), DType::kFloat32);
  }

  Variable embed(const Dataset& data, Rows inputs) const {
    std::vector<Role> roles;
    for (const int64_t input : inputs) roles.push_back(Relations::of(data).roles[input]);
    return embed(data.pack(inputs), roles);
  }

  /// One for each input, on the CPU.
  Tensor all_vectors(const Dataset& data) const {
    const std::span roles(Relations::of(data).roles);
    const auto compute = [&](const models::TokenBatch& batch, size_t first) {
      return on_host(embed(batch, roles.subspan(first, batch.sequences.count())));
    };
    return all_outputs(data.inputs, {dimension_, /*are_for_tokens=*/false, compute});
  }

  int64_t dimension_;
  /// The Matryoshka dimensions.
  std::vector<int64_t> prefixes_;
  Prompts prompts_;
  std::optional<Objective> objective_;
};

}  // namespace

TaskDefinition embedding() {
  Choices losses;
  for (const EmbeddingLoss& loss : embedding_losses()) losses.push_back(loss.name);
  return {
      .name = "embedding",
      .make = make_task<Embedding>,
      .schema = data::Schema::similar_texts(),
      .head = models::HeadKind::kEmbedding,
      .pipeline_tag = "sentence-similarity",
      .options = {"matryoshka_dims", "prompt", "prompt_name", "query_prompt", "document_prompt"},
      .losses = losses,
      .takes_teacher = true,
      .instead_of_predicting = kUseEmbed,
      .library = "sentence-transformers",
      .defaults = {.step_rows = 32, .scores_before = true}};
}

}  // namespace tapegrad::tasks
