#include "tapegrad/models/bert_classifier.h"

#include "tapegrad/core/require.h"

namespace tapegrad::models {
namespace {

using Classifier = BertForSequenceClassification;

BertConfig for_classifier(BertConfig config, nn::Init init) {
  const std::string type = Classifier::problem_type_of(config);
  // Calling a saved reranker a regression would change its scores; see score_activation.
  if (config.labels.size() != 1 || init == nn::Init::kRandom) config.problem_type = type;
  require(type == Classifier::kSingleLabel || type == Classifier::kMultiLabel ||
              type == Classifier::kRegression,
          "the problem_type {:?} is not supported", type);
  require(config.labels.size() >= (type == Classifier::kSingleLabel ? 2U : 1U),
          "a head for {} cannot have {} labels", type, config.labels.size());
  return config;
}

}  // namespace

std::string Classifier::problem_type_of(const BertConfig& config) {
  if (!config.problem_type.empty()) return config.problem_type;
  return config.labels.size() == 1 ? kRegression : kSingleLabel;
}

BertForSequenceClassification::BertForSequenceClassification(const BertConfig& config,
                                                             nn::Init init)
    : BertFor(for_classifier(config, init), config.family->sequence_head.dense == nullptr
                                                ? BertModel::Pooler::kWith
                                                : BertModel::Pooler::kWithout),
      dropout_(config.classifier_dropout.value_or(config.hidden_dropout_prob)),
      output_(config.hidden_size, std::ssize(config.labels), {.init = nn::Init::kNone}) {
  const Family::SequenceHead& head = config.family->sequence_head;
  if (head.dense != nullptr) {
    const nn::LinearOptions options{.activation = head.activation, .init = nn::Init::kNone};
    register_module(head.dense, dense_.emplace(config.hidden_size, config.hidden_size, options));
  }
  register_module("dropout", dropout_);
  register_module(head.output, output_);
  if (init == nn::Init::kRandom) initialize_weights(*this, config);
}

Variable Classifier::operator()(const TokenBatch& batch) const {
  const Call call(*this);
  Variable first = bert_.first_token_states(batch);
  if (config().family->sequence_head.drops_input) first = dropout_(std::move(first));
  return output_(dropout_(dense_ ? (*dense_)(first) : bert_.pool(first)));
}

}  // namespace tapegrad::models
