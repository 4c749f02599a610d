#pragma once

#include <filesystem>
#include <string>

#include "tapegrad/io/hub.h"
#include "tapegrad/models/bert_config.h"
#include "tapegrad/models/weights.h"

namespace tapegrad::models {

/// io::resolve_model, but a model outside the BERT family is refused before its weights are
/// downloaded.
std::filesystem::path resolve_bert(const std::string& name_or_path, io::HubOptions options = {});

/// The tensors in a model folder, under today's names: with the encoder's prefix, and with `weight`
/// and `bias` for LayerNorm's `gamma` and `beta`.
class BertWeights : public Weights {
 public:
  explicit BertWeights(const std::filesystem::path& folder, Purpose purpose = Purpose::kAny);

  bool has_pooler() const {
    return contains(std::string(family_->encoder) + ".pooler.dense.weight");
  }

  /// Says so if encoder tensors are left over, as when config.json has too few layers.
  void report_unused(const Notify& notify) const;

 private:
  const Family* family_;
};

/// BERT's fresh weights: matrices normal around zero, biases zero, LayerNorm the identity.
Tensor initial_weight(const std::string& name, const Shape& shape, const BertConfig& config);
void initialize_weights(nn::Module& module, const BertConfig& config);

/// Writes config.json, model.safetensors and the companions: as part of an update, or as one of
/// their own.
void save_model(NamedTensors weights, const BertConfig& config, const io::FolderUpdate& update,
                const io::CompanionFiles& companions = {});
void save_model(const NamedTensors& weights, const BertConfig& config,
                const std::filesystem::path& folder, const io::CompanionFiles& companions = {});

}  // namespace tapegrad::models
