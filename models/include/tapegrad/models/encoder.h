#pragma once

// The two interfaces that a kind of encoder implements. Heads, tasks and Python see only these.

#include <memory>
#include <optional>

#include "tapegrad/core/option.h"
#include "tapegrad/models/head.h"
#include "tapegrad/models/pooling.h"
#include "tapegrad/models/token_batch.h"
#include "tapegrad/nn/linear.h"

namespace tapegrad::models {

/// Turns tokens into hidden states. Its parameters have Transformers' names.
class Encoder : public nn::Module {
 public:
  /// The last hidden state of every token: [tokens, hidden].
  virtual Variable operator()(const TokenBatch& batch) const = 0;
  /// That of each sequence's first token: [sequences, hidden]. It may take less work.
  virtual Variable first_token_states(const TokenBatch& batch) const = 0;
  /// One vector for each sequence.
  Variable pooled_states(const TokenBatch& batch, Pooling pooling) const;

  virtual const Variable& word_table() const = 0;
  /// The layer "pooler.dense", which summarizes a sequence from its first token; or null.
  virtual const nn::Linear* pooler() const { return nullptr; }
  Variable pool(const Variable& first_token_states) const;

  /// Freezes the embeddings and the first `count` layers.
  virtual void freeze_layers(int64_t count) = 0;
  /// Freezes all but the pooler, and adds adapters to the layers from `first_layer` on.
  virtual void add_lora(const nn::LoraOptions& options, int64_t first_layer) = 0;
  /// Keeps only each layer's input for backward, which computes the layer again. The results have
  /// the same bits.
  virtual void set_gradient_checkpointing(bool on) = 0;
  virtual bool gradient_checkpointing() const = 0;
};

struct EncoderSpec {
  std::string_view model_type;
  /// As in "DistilBertForMaskedLM".
  std::string_view class_prefix;
  /// The encoder's name in a model with a head, and that of the list of layers within it.
  std::string_view name;
  std::string_view layers;
  int64_t vocab_size;
  int64_t hidden_size;
  /// The most tokens that a text had in pretraining.
  int64_t max_length;
  /// Absent if the encoder ignores token types.
  std::optional<int64_t> type_vocab_size;
  /// Whether texts may be longer than `max_length`, as they may if no position has an embedding.
  bool takes_longer_texts = false;
  /// Whether attention depends on the distance from a query to a key.
  bool attends_by_distance = false;
  /// What a sequence classifier reads.
  Pooling pooling = Pooling::kFirst;

  int64_t longest_text() const { return takes_longer_texts ? INT32_MAX : max_length; }
};

/// The part of config.json that describes an encoder and its heads. It is immutable.
class EncoderConfig {
 public:
  virtual ~EncoderConfig() = default;

  virtual EncoderSpec spec() const = 0;
  /// Its keys of config.json, as a JSON object.
  virtual std::string to_json() const = 0;
  /// The settings that must not change when a run is resumed, other than the weights' shapes.
  virtual Settings identity() const = 0;
  /// A copy with every dropout probability replaced.
  virtual std::shared_ptr<const EncoderConfig> with_dropout(double probability) const = 0;
  /// The parameters that make the last layer a mean layer, which gives every token the normalized
  /// mean of its text's states. Through one, a head that reads the first token can read that mean.
  /// Empty if this kind of layer cannot do it.
  virtual NamedTensors mean_layer() const { return {}; }
  /// A copy with that many more layers, or fewer. It is needed only for a mean layer.
  virtual std::shared_ptr<const EncoderConfig> with_more_layers(int64_t /*count*/) const {
    return {};
  }

  /// With uninitialized weights.
  virtual std::unique_ptr<Encoder> make_encoder(bool with_pooler) const = 0;
  virtual std::vector<HeadLayer> head(HeadKind kind, int64_t labels) const = 0;
  /// A random starting value for a parameter of the encoder or of a head.
  virtual Tensor initial_weight(const std::string& name, const Shape& shape) const = 0;
  /// The name that a stored tensor has in a model with a head.
  virtual std::string parameter_name(std::string stored) const = 0;
};

}  // namespace tapegrad::models
