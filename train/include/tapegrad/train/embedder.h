#pragma once

#include "tapegrad/train/pipeline.h"

namespace tapegrad::train {

/// Turns texts into vectors. A sentence-transformers folder's pooling, normalisation, prompt and
/// length limit hold; any other model gives the mean of its last states. Threads may share one.
class Embedder {
 public:
  explicit Embedder(const std::string& name_or_path, const PipelineOptions& options = {},
                    const Callbacks& callbacks = {});

  int64_t dimension() const;

  /// [texts, dimension], as float32 on the CPU. A row does not depend on the others. The texts that
  /// were cut are added to `truncated`.
  Tensor operator()(std::span<const Example> examples, int64_t* truncated = nullptr) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tapegrad::train
