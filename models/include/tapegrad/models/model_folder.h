#pragma once

#include "tapegrad/io/hub.h"
#include "tapegrad/models/model_config.h"
#include "tapegrad/models/sentence_config.h"
#include "tapegrad/models/weights.h"

namespace tapegrad::models {

struct SavedHead {
  HeadKind kind;
  /// Empty for a kind that has none.
  std::vector<std::string> labels;
};

/// An encoder model's files, resolved and parsed once. One model can be loaded from it.
struct ModelFolder {
  /// A folder or a hub name. An unsupported model is refused before its weights are downloaded.
  static ModelFolder open(const std::string& name_or_path, io::HubOptions hub = {},
                          Purpose purpose = Purpose::kAny);

  /// The head of that kind in the weights, if there is one.
  std::optional<SavedHead> saved_head(HeadKind kind) const;
  /// The same for any kind.
  std::optional<SavedHead> saved_head() const;

  /// Reads what sentence-transformers' files say of a head of this kind: any modules, and the
  /// length limit, which goes into `config.finetuning`.
  void read_sentence_files(HeadKind kind);

  std::filesystem::path path;
  ModelConfig config;
  Weights weights;
  SentenceConfig sentence;
};

/// The last linear layer of a head. Its weight shows whether a folder has that head.
std::string output_layer(const std::vector<HeadLayer>& head);

}  // namespace tapegrad::models
