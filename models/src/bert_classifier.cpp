#include "tapegrad/models/bert_classifier.h"

#include "tapegrad/core/require.h"

namespace tapegrad::models {
namespace {

constexpr std::string_view kArchitecture = "BertForSequenceClassification";
constexpr std::string_view kProblemType = "single_label_classification";

BertConfig for_classifier(BertConfig config) {
  require(config.labels.size() >= 2, "a classifier needs at least two labels, got {}",
          config.labels.size());
  config.architecture = kArchitecture;
  config.problem_type = kProblemType;
  return config;
}

}  // namespace

BertForSequenceClassification::BertForSequenceClassification(const BertConfig& config,
                                                             nn::Init init)
    : bert_(for_classifier(config), nn::Init::kNone),
      dropout_(config.classifier_dropout.value_or(config.hidden_dropout_prob)),
      classifier_(config.hidden_size, std::ssize(config.labels), {.init = nn::Init::kNone}) {
  register_module("bert", bert_);
  register_module("dropout", dropout_);
  register_module("classifier", classifier_);
  if (init == nn::Init::kRandom) initialize_weights(*this, config);
}

Variable BertForSequenceClassification::operator()(const TokenBatch& batch) const {
  const Call call(*this);
  return classifier_(dropout_(bert_.pool(bert_.first_token_states(batch))));
}

std::unique_ptr<BertForSequenceClassification> BertForSequenceClassification::from_pretrained(
    const std::string& name_or_path, const Notify& notify, Purpose purpose) {
  const std::filesystem::path folder = resolve_bert(name_or_path);
  BertConfig config = BertConfig::load(folder);
  BertWeights weights(folder, purpose);
  config.labels = saved_labels(config, weights);
  require(!config.labels.empty(),
          "{} has no head for single-label text classification; fine-tune it first", name_or_path);
  return from_weights(config, std::move(weights), Head::kSaved, notify);
}

std::vector<std::string> BertForSequenceClassification::saved_labels(const BertConfig& config,
                                                                     const BertWeights& weights) {
  // Other heads are called "classifier" too, and one output means regression.
  if (!weights.contains("classifier.weight") || weights.shape_of("classifier.weight")[0] < 2 ||
      (!config.architecture.empty() && config.architecture != kArchitecture) ||
      (!config.problem_type.empty() && config.problem_type != kProblemType)) {
    return {};
  }
  // Transformers leaves its default names out of config.json.
  std::vector<std::string> labels = config.labels;
  for (int64_t id = 0; config.labels.empty() && id < weights.shape_of("classifier.weight")[0];
       ++id) {
    labels.push_back(fmt::format("LABEL_{}", id));
  }
  return labels;
}

std::unique_ptr<BertForSequenceClassification> BertForSequenceClassification::from_weights(
    const BertConfig& config, BertWeights weights, Head head, const Notify& notify) {
  auto model = std::make_unique<BertForSequenceClassification>(config, nn::Init::kNone);
  if (head == Head::kNew) {
    // A missing pooler counts as part of the head.
    const bool new_pooler = !weights.has_pooler();
    const auto start_anew = [&](const std::string& prefix, int64_t outputs) {
      nn::Linear layer(config.hidden_size, outputs, {.init = nn::Init::kNone});
      initialize_weights(layer, config);
      weights.put(layer, prefix);
    };
    if (new_pooler) start_anew("bert.pooler.dense.", config.hidden_size);
    start_anew("classifier.", std::ssize(config.labels));
    if (notify) {
      notify(fmt::format("Starting a new {}classifier for {} labels",
                         new_pooler ? "pooler and " : "", config.labels.size()));
    }
  }
  weights.move_into(*model, "");
  weights.report_unused(notify);
  model->eval();
  return model;
}

void BertForSequenceClassification::save_pretrained(const std::filesystem::path& folder) const {
  save_model(state_dict(), config(), folder);
}

}  // namespace tapegrad::models
