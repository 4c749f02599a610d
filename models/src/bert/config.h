#pragma once

#include "bert/family.h"
#include "config_reader.h"
#include "tapegrad/models/encoder.h"

namespace tapegrad::models {

/// The config of any member of the BERT family, under BERT's names and with its defaults.
struct BertConfig : EncoderConfig {
  const Family* family = nullptr;
  int64_t vocab_size = 30522;
  int64_t hidden_size = 768;
  int64_t num_hidden_layers = 12;
  int64_t num_attention_heads = 12;
  int64_t intermediate_size = 3072;
  int64_t max_position_embeddings = 512;
  /// Zero if tokens have no types.
  int64_t type_vocab_size = 2;
  /// The width of the embeddings. Only ELECTRA's differs from `hidden_size`.
  int64_t embedding_size = 0;
  Activation hidden_act = Activation::kGelu;
  double hidden_dropout_prob = 0.1;
  double attention_probs_dropout_prob = 0.1;
  std::optional<double> classifier_dropout;
  /// Before the question-answering head. Only DistilBERT has it.
  double span_dropout = 0;
  double layer_norm_eps = 1e-12;
  double initializer_range = 0.02;
  std::optional<int64_t> pad_token_id = 0;
  bool has_position_embeddings = true;

  /// Takes the keys that `family` has.
  void read(ConfigReader& reader);

  EncoderSpec spec() const override;
  std::string to_json() const override;
  Settings identity() const override;
  std::shared_ptr<const EncoderConfig> with_dropout(double probability) const override;
  std::shared_ptr<const EncoderConfig> with_more_layers(int64_t count) const override;
  NamedTensors mean_layer() const override;
  std::unique_ptr<Encoder> make_encoder(bool with_pooler) const override;
  std::vector<HeadLayer> head(HeadKind kind, int64_t labels) const override;
  Tensor initial_weight(const std::string& name, const Shape& shape) const override;
  std::string parameter_name(std::string stored) const override;

 protected:
  virtual std::shared_ptr<BertConfig> clone() const { return std::make_shared<BertConfig>(*this); }
  /// A bias that all layers share would keep one from attending uniformly.
  virtual bool can_have_mean_layer() const { return !family->has_bucket_bias; }
};

}  // namespace tapegrad::models
