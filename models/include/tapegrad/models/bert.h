#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "tapegrad/models/bert_weights.h"
#include "tapegrad/models/token_batch.h"
#include "tapegrad/nn/attention.h"
#include "tapegrad/nn/dropout.h"
#include "tapegrad/nn/embedding.h"
#include "tapegrad/nn/layer_norm.h"

namespace tapegrad::models {

/// The embeddings, encoder and pooler of any of the BERT family. Its parameters have Transformers'
/// names.
class BertModel : public nn::Module {
 public:
  /// Models that were pretrained without a task on whole sentences have no pooler.
  enum class Pooler { kWith, kWithout };

  explicit BertModel(const BertConfig& config, nn::Init init = nn::Init::kRandom,
                     Pooler pooler = Pooler::kWith);

  /// From a folder or a hub name, in evaluation mode. Any head in the folder is ignored.
  static std::unique_ptr<BertModel> from_pretrained(const std::string& name_or_path,
                                                    const Notify& notify = {},
                                                    Purpose purpose = Purpose::kAny);
  static std::unique_ptr<BertModel> from_weights(BertConfig config, BertWeights weights,
                                                 const Notify& notify = {});

  const BertConfig& config() const { return config_; }
  /// Those of the folder that it came from.
  const io::CompanionFiles& companions() const { return companions_; }

  /// Keeps only each layer's input for backward, which computes the layer again: a third more time
  /// for a fraction of the activations' memory, and the same bits.
  void set_gradient_checkpointing(bool on) { checkpointing_ = on; }

  /// Freezes the embeddings and the first `count` layers.
  void freeze_layers(int64_t count);
  /// Freezes the embeddings and all layers, and gives the attention of those from `first_layer` on
  /// adapters. The pooler, which belongs to the head, goes on learning.
  void add_lora(const nn::LoraOptions& options, int64_t first_layer = 0);

  const Variable& word_table() const { return embeddings_.word_table(); }

  /// The last hidden state of every token: [tokens, hidden].
  Variable operator()(const TokenBatch& batch) const;

  /// The same for the first token of each sequence: [sequences, hidden]. The last layer needs the
  /// other tokens only as keys and values, and computes nothing else for them.
  Variable first_token_states(const TokenBatch& batch) const;

  bool has_pooler() const { return pooler_.has_value(); }
  /// A summary of each sequence, from its first token's state.
  Variable pool(const Variable& first_token_states) const;

 private:
  friend class BertWithHead;

  class Embeddings : public nn::Module {
   public:
    explicit Embeddings(const BertConfig& config);
    Variable operator()(const TokenBatch& batch) const;
    const Variable& word_table() const { return words_.weight(); }

   private:
    Tensor positions_of(const TokenBatch& batch) const;

    std::optional<int64_t> padding_position_;
    nn::Embedding words_;
    nn::Embedding positions_;
    std::optional<nn::Embedding> types_;
    nn::LayerNorm norm_;
    nn::Dropout dropout_;
  };

  class EncoderLayer : public nn::Module {
   public:
    explicit EncoderLayer(const BertConfig& config);
    /// The next states of `targets`, which are some or all of the tokens in `context`.
    Variable operator()(const nn::Packed& targets, const nn::Packed& context) const;
    void add_lora(const nn::LoraOptions& options) { attention_.add_lora(options); }

   private:
    nn::MultiheadAttention attention_;
    nn::LayerNorm attention_norm_;
    nn::Linear expand_;
    nn::Linear contract_;
    nn::LayerNorm output_norm_;
  };

  Variable run_layer(size_t index, const nn::Packed& targets, const nn::Packed& context) const;
  nn::Packed input_of_last_layer(const TokenBatch& batch) const;

  BertConfig config_;
  io::CompanionFiles companions_;
  Embeddings embeddings_;
  std::vector<std::shared_ptr<EncoderLayer>> layers_;  // A tape may need one after we are gone.
  std::optional<nn::Linear> pooler_;
  bool checkpointing_ = false;
};

}  // namespace tapegrad::models
