#pragma once

#include "tapegrad/inference/pipeline.h"

namespace tapegrad::inference {

/// The names are those of SentenceTransformer.encode.
struct EmbeddingOptions {
  std::optional<std::string> prompt;
  std::optional<std::string> prompt_name;
  bool normalize_embeddings = false;
  std::optional<int64_t> truncate_dim;

  OptionTable table() {
    const OptionTable options{
        {"truncate_dim", &truncate_dim, "Keep only this many numbers of each vector", kPositive},
        {"normalize_embeddings", &normalize_embeddings,
         "Scale each vector to length 1, after any truncation"}};
    return section("Embedding", tasks::prompt_options(prompt, prompt_name) + options);
  }
};

/// Turns texts into vectors. It follows a sentence-transformers folder's modules,
/// prompt and length limit. Any other model gives the mean of its last hidden states. Threads may
/// share one.
class Embedder {
 public:
  explicit Embedder(const std::string& name_or_path, const PipelineOptions& options = {},
                    const tasks::Messages& messages = {});

  /// Throws if the options do not suit the model.
  int64_t dimension(EmbeddingOptions options = {}) const;

  /// [texts, dimension], as float32 on the CPU. A row does not depend on the others. The number of
  /// truncated texts is added to `truncated`.
  Tensor operator()(std::span<const data::Example> examples, int64_t* truncated = nullptr,
                    const EmbeddingOptions& options = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tapegrad::inference
