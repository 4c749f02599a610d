#include "tapegrad/models/bert_token_heads.h"

#include <numeric>
#include "tapegrad/core/require.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::models {
namespace {

constexpr BertModel::Pooler kNoPooler = BertModel::Pooler::kWithout;

/// Without what a head for whole texts may have left in it.
BertConfig for_tokens(BertConfig config, bool has_labels) {
  config.problem_type.clear();
  if (!has_labels) config.labels.clear();
  require(!has_labels || config.labels.size() >= 2,
          "a head for tokens needs at least two labels, got {}", config.labels.size());
  return config;
}

}  // namespace

BertForTokenClassification::BertForTokenClassification(const BertConfig& config, nn::Init init)
    : BertFor(for_tokens(config, /*has_labels=*/true), kNoPooler),
      dropout_(config.family->drops_tokens_as_texts
                   ? config.classifier_dropout.value_or(config.hidden_dropout_prob)
                   : config.hidden_dropout_prob),
      output_(config.hidden_size, std::ssize(config.labels), {.init = nn::Init::kNone}) {
  register_module("dropout", dropout_);
  register_module(output_layer(*config.family), output_);
  if (init == nn::Init::kRandom) initialize_weights(*this, config);
}

Variable BertForTokenClassification::operator()(const TokenBatch& batch) const {
  const Call call(*this);
  return output_(dropout_(bert_(batch)));
}

BertForQuestionAnswering::BertForQuestionAnswering(const BertConfig& config, nn::Init init)
    : BertFor(for_tokens(config, /*has_labels=*/false), kNoPooler),
      dropout_(config.span_dropout),
      output_(config.hidden_size, 2, {.init = nn::Init::kNone}) {
  register_module("dropout", dropout_);
  register_module(output_layer(*config.family), output_);
  if (init == nn::Init::kRandom) initialize_weights(*this, config);
}

Variable BertForQuestionAnswering::operator()(const TokenBatch& batch) const {
  const Call call(*this);
  return output_(dropout_(bert_(batch)));
}

Variable BertForQuestionAnswering::losses(const Variable& logits, const Sequences& sequences,
                                          const Tensor& ends) {
  const int64_t count = sequences.count();
  const int64_t longest = sequences.longest();
  require(ends.shape() == Shape{count, 2}, "the ends of {} answers cannot be {}", count,
          ends.shape());

  // Each sequence becomes a row, filled up from one more token that can never win.
  constexpr double kNever = -1e9;
  std::vector<int64_t> tokens(count * longest, sequences.tokens());
  for (int64_t i = 0; i < count; ++i) {
    std::iota(&tokens[i * longest], &tokens[i * longest] + sequences.length(i), sequences.start(i));
  }
  const Variable rows =
      index_select(pad(logits, {0, 0, 0, 1}, kNever), 0, Tensor::from(tokens, {count, longest}));
  const Variable each_end =
      cross_entropy(reshape(transpose(rows, 1, 2), {2 * count, longest}),
                    reshape(ends, {2 * count}).value(), {.reduction = Reduction::kNone});
  return mean(reshape(each_end, {count, 2}), {1});
}

bool BertForMaskedLM::has_saved_head(const BertConfig& config, const BertWeights& weights) {
  return weights.contains(fmt::format("{}.weight", output_layer(*config.family)));
}

BertForMaskedLM::BertForMaskedLM(const BertConfig& config, nn::Init init)
    : BertFor(for_tokens(config, /*has_labels=*/false), kNoPooler),
      dense_(config.hidden_size, config.hidden_size,
             {.activation = config.family->masked_lm_head.is_always_gelu ? Activation::kGelu
                                                                         : config.hidden_act,
              .init = nn::Init::kNone}),
      norm_(config.hidden_size, {.epsilon = config.layer_norm_eps}),
      bias_(Variable::parameter(Tensor::empty({config.vocab_size}))) {
  require(config.tie_word_embeddings, "a masked LM without tie_word_embeddings is not supported");
  const Family::MaskedLmHead& names = config.family->masked_lm_head;
  register_module(names.dense, dense_);
  register_module(names.norm, norm_);
  register_parameter(names.bias, bias_);
  if (init == nn::Init::kRandom) initialize_weights(*this, config);
}

Variable BertForMaskedLM::operator()(const TokenBatch& batch, const Tensor& wanted) const {
  const Call call(*this);
  return linear(norm_(dense_(index_select(bert_(batch), 0, wanted))), bert_.word_table(), bias_);
}

}  // namespace tapegrad::models
