#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "tapegrad/io/folder_update.h"
#include "tapegrad/io/hub.h"
#include "tapegrad/models/bert_config.h"
#include "tapegrad/nn/module.h"

namespace tapegrad::models {

/// Receives what a user should know, such as that a head is new. May be empty.
using Notify = std::function<void(const std::string& message)>;

/// io::resolve_model, but a model outside the BERT family is refused before its weights are
/// downloaded.
std::filesystem::path resolve_bert(const std::string& name_or_path, io::HubOptions options = {});

/// For kInference, the matrices of linear layers are not copied out of the mapped file. They are
/// packed straight from it, so that the model is in memory once.
enum class Purpose { kAny, kInference };

/// That of a model that will only predict, on `device`. Only the CPU's kernels pack weights.
inline Purpose purpose_on(Device device) {
  return device.is_cpu() ? Purpose::kInference : Purpose::kAny;
}

/// The tensors in a model folder, under today's names: with the encoder's prefix, and with `weight`
/// and `bias` for LayerNorm's `gamma` and `beta`.
class BertWeights {
 public:
  explicit BertWeights(const std::filesystem::path& folder, Purpose purpose = Purpose::kAny);

  bool contains(const std::string& name) const { return tensors_.contains(name); }
  const Shape& shape_of(const std::string& name) const { return tensors_.at(name).shape(); }

  bool has_pooler() const { return contains(encoder_ + "pooler.dense.weight"); }

  /// Adds a tensor, in place of any that is there.
  void put(const std::string& name, Tensor tensor) { tensors_[name] = std::move(tensor); }

  /// Fills `module`, whose parameters are stored under `prefix`, and lets go of those tensors.
  /// A tensor that is missing, has another shape or is not finite is an error.
  void move_into(nn::Module& module, const std::string& prefix);

  /// Says so if encoder tensors are left over, as when config.json has too few layers.
  void report_unused(const Notify& notify) const;

 private:
  std::filesystem::path folder_;
  const Family* family_;
  std::string encoder_;  // The prefix of its names.
  Purpose purpose_;
  NamedTensors tensors_;
};

/// BERT's fresh weights: matrices normal around zero, biases zero, LayerNorm the identity.
Tensor initial_weight(const std::string& name, const Shape& shape, const BertConfig& config);
void initialize_weights(nn::Module& module, const BertConfig& config);

/// Writes config.json and model.safetensors: as part of an update, or as one of their own.
void save_model(NamedTensors weights, const BertConfig& config, const io::FolderUpdate& update);
void save_model(const NamedTensors& weights, const BertConfig& config,
                const std::filesystem::path& folder);

}  // namespace tapegrad::models
