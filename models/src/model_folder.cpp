#include "tapegrad/models/model_folder.h"

#include <algorithm>

#include "tapegrad/models/reranker.h"

namespace tapegrad::models {

ModelFolder ModelFolder::open(const std::string& name_or_path, io::HubOptions hub,
                              Purpose purpose) {
  // The hub client shows us every folder that it might return.
  std::map<std::filesystem::path, ModelConfig> configs;
  hub.parts.insert(io::ModelPart::kCompanions);
  hub.check_config = [&](const std::filesystem::path& folder) {
    if (!configs.contains(folder)) configs[folder] = ModelConfig::load(folder);
  };
  const std::filesystem::path path = io::resolve_model(name_or_path, hub);
  ModelFolder folder{path, configs.at(path), Weights(path, purpose)};
  folder.weights.rename(std::bind_front(&EncoderConfig::parameter_name, folder.config.encoder));
  return folder;
}

std::optional<SavedHead> ModelFolder::saved_head(HeadKind kind) const {
  const std::vector<HeadLayer> layers = config.encoder->head(kind, 0);
  const std::string name = output_layer(layers) + ".weight";
  if (!weights.contains(name)) return std::nullopt;
  // Heads of several kinds may have a layer of that name, such as "classifier".
  const bool is_named =
      config.architecture.empty() || config.architecture.ends_with(class_suffix(kind));
  // A model "for pretraining" has this head too, which the decoder's bias shows.
  if (kind == HeadKind::kMaskedLm && (is_named || weights.contains(layers.back().name)))
    return SavedHead{kind};
  if (!is_named) return std::nullopt;
  const Shape& shape = weights.shape_of(name);
  if (shape.rank() != 2 || shape.numel() < config.spec().hidden_size) return std::nullopt;
  if (!has_labels(kind)) return SavedHead{kind};

  SavedHead head{kind, config.labels};
  // Transformers leaves its default names out of config.json.
  for (int64_t id = 0; config.labels.empty() && id < shape[0]; ++id) {
    head.labels.push_back("LABEL_" + std::to_string(id));
  }
  return head;
}

std::optional<SavedHead> ModelFolder::saved_head() const {
  if (has_score_modules(weights.companions())) return SavedHead{HeadKind::kScoreModules, {"score"}};
  for (const HeadKind kind : {HeadKind::kSequenceClassification, HeadKind::kTokenClassification,
                              HeadKind::kQuestionAnswering, HeadKind::kMaskedLm}) {
    if (auto head = saved_head(kind)) return head;
  }
  if (weights.companions().files.contains(io::kModulesFile)) return SavedHead{HeadKind::kEmbedding};
  return std::nullopt;
}

void ModelFolder::read_sentence_files(HeadKind kind) {
  std::optional<int64_t>& length = config.finetuning.max_seq_length;
  if (is_made_of_modules(kind)) {
    sentence = SentenceConfig::load(path, kind);
    // sentence-transformers knows nothing of the length that another task recorded.
    if (sentence.has_modules) length = sentence.max_seq_length;
  } else if (!length) {
    length = reranker_length(path);
  }
}

std::string output_layer(const std::vector<HeadLayer>& head) {
  const auto last =
      std::ranges::find(head.rbegin(), head.rend(), HeadLayer::Kind::kLinear, &HeadLayer::kind);
  return last == head.rend() ? "" : last->name;
}

}  // namespace tapegrad::models
