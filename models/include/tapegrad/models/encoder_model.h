#pragma once

#include "tapegrad/models/model_folder.h"
#include "tapegrad/models/sentence_head.h"

namespace tapegrad::models {

/// Any encoder with any kind of head, or with none: Transformers' AutoModel and AutoModelFor...
class EncoderModel : public nn::Module {
 public:
  /// kNewOnMean also adds an EncoderConfig::mean_layer for the head to read.
  enum class HeadWeights { kSaved, kNew, kNewOnMean };

  /// A head that has labels gets an output for each of `config.labels`. `with_pooler` applies only
  /// without a head, since a head has the pooler if it uses one.
  EncoderModel(ModelConfig config, HeadKind kind, nn::Init init = nn::Init::kRandom,
               bool with_pooler = true);

  /// The folder's encoder under `folder.config`, in evaluation mode. A new head has a random output
  /// layer, and random values for any other layers that the folder lacks. An earlier head's mean
  /// layer goes with that head. A head of modules is built from `folder.sentence`.
  static std::unique_ptr<EncoderModel> load(ModelFolder folder, HeadKind kind, HeadWeights head,
                                            const Notify& notify = {});
  /// From a folder or a hub name that has a trained head of this kind. With kNone, any will do.
  static std::unique_ptr<EncoderModel> from_pretrained(const std::string& name_or_path,
                                                       HeadKind kind, const Notify& notify = {},
                                                       Purpose purpose = Purpose::kAny);

  /// An independent copy, with the same weights, frozen ones, mode and device. It is for a model
  /// without adapters or a head of modules.
  std::unique_ptr<EncoderModel> clone() const;

  /// The logits, or without a head the hidden states. A sequence classifier or a head of
  /// modules gives a row for each sequence, and the others a row for each token.
  Variable operator()(const TokenBatch& batch) const;
  /// For a head on tokens: runs it only on the `wanted` tokens of the batch.
  Variable at_tokens(const TokenBatch& batch, const Tensor& wanted) const;

  const ModelConfig& config() const { return config_; }
  Encoder& encoder() const { return *encoder_; }
  const Head& head() const { return head_; }
  const std::vector<HeadLayer>& head_layers() const { return head_layers_; }
  /// For a head that is made of modules.
  const SentenceHead& modules() const { return modules_.value(); }
  /// Those of the folder that it was loaded from.
  const io::CompanionFiles& companions() const { return companions_; }

  /// Keeps the last layer from learning if it is a mean layer.
  void freeze_mean_layer() const;

  /// Writes a folder that Transformers loads. Adapters are merged into the weights.
  void save_pretrained(const std::filesystem::path& folder) const;
  /// The same, as part of a larger update, and with these `companions`.
  void save(const io::FolderUpdate& update, io::CompanionFiles companions) const;
  /// SentenceHead::files, if it has such a head.
  std::map<std::string, NamedTensors> module_files() const;

 private:
  void start_new_head(Weights& weights, const Notify& notify) const;

  ModelConfig config_;
  HeadKind kind_;
  std::vector<HeadLayer> head_layers_;
  std::unique_ptr<Encoder> encoder_;
  Head head_;
  std::optional<SentenceHead> modules_;
  io::CompanionFiles companions_;
};

/// Writes config.json, model.safetensors and the companion files.
void save_model(NamedTensors weights, const ModelConfig& config,
                const io::CompanionFiles& companions, const io::FolderUpdate& update);

}  // namespace tapegrad::models
