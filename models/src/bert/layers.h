#pragma once

// BERT's modules. DeBERTa is made of them too.

#include "bert/config.h"
#include "layered_encoder.h"
#include "tapegrad/nn/dropout.h"
#include "tapegrad/nn/embedding.h"
#include "tapegrad/nn/layer_norm.h"

namespace tapegrad::models {

class BertEmbeddings : public nn::Module {
 public:
  explicit BertEmbeddings(const BertConfig& config);

  Variable operator()(const TokenBatch& batch) const;
  const Variable& word_table() const { return words_.weight(); }

 private:
  Tensor positions_of(const TokenBatch& batch) const;

  std::optional<int64_t> padding_position_;
  nn::Embedding words_;
  std::optional<nn::Embedding> positions_;
  std::optional<nn::Embedding> types_;
  nn::LayerNorm norm_;
  nn::Dropout dropout_;
};

class BertLayer : public nn::Module {
 public:
  explicit BertLayer(const BertConfig& config, std::optional<double> attention_scale = {});

  Variable operator()(const nn::Packed& x, Wanted wanted,
                      const nn::MultiheadAttention::Bias& bias) const;

  void add_lora(const nn::LoraOptions& options) { attention_.add_lora(options); }
  const nn::MultiheadAttention& attention() const { return attention_; }

 private:
  nn::MultiheadAttention attention_;
  nn::LayerNorm attention_norm_;
  nn::Linear expand_;
  nn::Linear contract_;
  nn::LayerNorm output_norm_;
};

}  // namespace tapegrad::models
