#pragma once

#include "tapegrad/models/encoder.h"
#include "tapegrad/models/sentence_config.h"

namespace tapegrad::models {

/// What sentence-transformers puts after an encoder: pooling, and then any other modules. A
/// parameter's name starts with the folder of its module.
class SentenceHead : public nn::Module {
 public:
  /// Loads the modules' weights from within `folder`.
  SentenceHead(const SentenceConfig& config, int64_t hidden_size,
               const std::filesystem::path& folder);

  int64_t dimension() const { return dimension_; }

  /// [texts, dimension]. The first `skipped` tokens of each text are left out of the pooling.
  Variable operator()(const Encoder& encoder, const TokenBatch& batch, int64_t skipped = 0) const;

 private:
  void add_module(const SentenceModule& module, const std::filesystem::path& folder);

  std::vector<Pooling> poolings_;
  std::vector<std::function<Variable(const Variable&)>> modules_;
  int64_t dimension_;
};

}  // namespace tapegrad::models
