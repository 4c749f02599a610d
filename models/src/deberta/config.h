#pragma once

#include "bert/config.h"

namespace tapegrad::models {

/// DeBERTa-v2 and v3 (He et al., 2021): BERT with disentangled attention, in which a token's
/// content also meets the embedding of its distance to the other.
struct DebertaConfig final : BertConfig {
  bool relative_attention = false;
  /// The two terms of `pos_att_type`: a query with the key's distance, and the reverse.
  bool content_to_position = false;
  bool position_to_content = false;
  /// Whether distances go through the projections of the content.
  bool share_att_key = false;
  bool normalizes_distances = false;
  /// Neither of these applies unless it is positive.
  int64_t position_buckets = -1;
  int64_t max_relative_positions = -1;
  /// Of a convolution beside the first layer, or zero.
  int64_t conv_kernel_size = 0;
  Activation conv_act = Activation::kTanh;
  Activation pooler_hidden_act = Activation::kGelu;
  double pooler_dropout = 0;
  /// Whether the masked-LM head has BERT's names.
  bool legacy = true;

  int64_t max_distance() const {
    return max_relative_positions > 0 ? max_relative_positions : max_position_embeddings;
  }
  /// Half the rows of the table of distances.
  int64_t span() const { return position_buckets > 0 ? position_buckets : max_distance(); }

  EncoderSpec spec() const override;
  std::string to_json() const override;
  Settings identity() const override;
  std::shared_ptr<const EncoderConfig> with_dropout(double probability) const override;
  std::unique_ptr<Encoder> make_encoder(bool with_pooler) const override;
  std::vector<HeadLayer> head(HeadKind kind, int64_t labels) const override;

 private:
  std::shared_ptr<BertConfig> clone() const override {
    return std::make_shared<DebertaConfig>(*this);
  }
  /// Otherwise a layer has more parameters than BERT's.
  bool can_have_mean_layer() const override { return !relative_attention || share_att_key; }
};

}  // namespace tapegrad::models
