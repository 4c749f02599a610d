#pragma once

#include "tapegrad/inference/pipeline.h"

namespace tapegrad::inference {

/// Turns texts into vectors. It follows a sentence-transformers folder's modules,
/// prompt and length limit. Any other model gives the mean of its last hidden states. Threads may
/// share one.
class Embedder {
 public:
  explicit Embedder(const std::string& name_or_path, const PipelineOptions& options = {},
                    const tasks::Messages& messages = {});

  int64_t dimension() const;

  /// [texts, dimension], as float32 on the CPU. A row does not depend on the others. The number of
  /// truncated texts is added to `truncated`.
  Tensor operator()(std::span<const data::Example> examples, int64_t* truncated = nullptr) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tapegrad::inference
