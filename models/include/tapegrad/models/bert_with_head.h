#pragma once

#include "tapegrad/models/bert.h"
#include "tapegrad/models/reranker.h"

namespace tapegrad::models {

/// An encoder with the head for some task, as Transformers' BertForSomething.
class BertWithHead : public nn::Module {
 public:
  enum class Head { kSaved, kNew };

  const BertConfig& config() const { return bert_.config(); }
  BertModel& bert() { return bert_; }
  const BertModel& bert() const { return bert_; }

  /// Writes config.json and model.safetensors, which Transformers loads as its class of the same
  /// name, and the companion files that it came with. Adapters are merged into the weights.
  void save_pretrained(const std::filesystem::path& folder) const;
  void save(const io::FolderUpdate& update) const;

 protected:
  /// `kind` is the end of the class's name, such as "ForMaskedLM".
  BertWithHead(const BertConfig& config, std::string_view kind, BertModel::Pooler pooler);

  /// A new head has a random `output_layer`, and random values for any other part of the head that
  /// `weights` lack. The model is left in evaluation mode.
  void load(BertWeights weights, Head head, std::string_view output_layer, const Notify& notify);

  /// The rows of a saved `output_layer`, or 0 if there is none or it is another kind of head's.
  static int64_t saved_outputs(const BertConfig& config, const BertWeights& weights,
                               std::string_view kind, std::string_view output_layer);
  /// The labels of that many outputs.
  static std::vector<std::string> labels_of(const BertConfig& config, int64_t outputs);
  [[noreturn]] static void fail_without_head(const std::string& name, std::string_view kind);

  BertModel bert_;
};

/// Gives `Model` its ways of loading. It must have a constructor from a config and an nn::Init, a
/// `kKind`, and an `output_layer(family)`.
template <class Model>
class BertFor : public BertWithHead {
 public:
  /// A trained model from a folder or a hub name, in evaluation mode.
  static std::unique_ptr<Model> from_pretrained(const std::string& name_or_path,
                                                const Notify& notify = {},
                                                Purpose purpose = Purpose::kAny) {
    const std::filesystem::path folder = resolve_bert(name_or_path, {.notify = notify});
    BertConfig config = BertConfig::load(folder);
    BertWeights weights(folder, purpose);
    if (!Model::has_saved_head(config, weights)) fail_without_head(name_or_path, Model::kKind);
    config.labels = Model::saved_labels(config, weights);
    return from_weights(config, std::move(weights), Head::kSaved, notify);
  }

  /// The saved encoder with the saved head, or with a random one for `config.labels`.
  static std::unique_ptr<Model> from_weights(BertConfig config, BertWeights weights, Head head,
                                             const Notify& notify = {}) {
    if (head == Head::kNew) {
      forget_reranker(config, weights.companions());
      if constexpr (requires { Model::problem_type_of(config); }) {
        config.problem_type = Model::problem_type_of(config);
        if (config.problem_type == Model::kRegression)
          declare_raw_scores(config, weights.companions());
      }
    }
    auto model = std::make_unique<Model>(config, nn::Init::kNone);
    model->load(std::move(weights), head, Model::output_layer(*config.family), notify);
    return model;
  }

  static bool has_saved_head(const BertConfig& config, const BertWeights& weights) {
    return outputs_in(config, weights) > 0;
  }

  /// The labels of the head that a folder holds, or none if it holds none of this kind.
  static std::vector<std::string> saved_labels(const BertConfig& config,
                                               const BertWeights& weights) {
    return labels_of(config, outputs_in(config, weights));
  }

 private:
  friend Model;

  BertFor(const BertConfig& config, BertModel::Pooler pooler)
      : BertWithHead(config, Model::kKind, pooler) {}

  static int64_t outputs_in(const BertConfig& config, const BertWeights& weights) {
    return saved_outputs(config, weights, Model::kKind, Model::output_layer(*config.family));
  }
};

}  // namespace tapegrad::models
