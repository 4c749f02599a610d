#pragma once

#include "tapegrad/models/encoder.h"
#include "tapegrad/models/sentence_config.h"

namespace tapegrad::models {

/// What sentence-transformers puts after an encoder: pooling, and then any other modules. A
/// parameter's name starts with the folder of its module.
class SentenceHead : public nn::Module {
 public:
  /// Loads the modules' weights from within `folder`.
  SentenceHead(SentenceConfig config, int64_t hidden_size, const std::filesystem::path& folder);

  const SentenceConfig& config() const { return config_; }
  int64_t dimension() const { return dimension_; }
  /// What the folder's `truncate_dim` leaves of that.
  int64_t truncated_dimension() const {
    return std::min(dimension_, config_.truncate_dim.value_or(dimension_));
  }

  /// [texts, dimension], not yet cut to any `truncate_dim`. See `pool` for `skipped`.
  Variable operator()(const Encoder& encoder, const TokenBatch& batch,
                      std::span<const int64_t> skipped = {}) const;

  /// The modules' weights, by the names of their files.
  std::map<std::string, NamedTensors> files() const;

 private:
  void add_module(const SentenceModule& module, const std::filesystem::path& folder);

  SentenceConfig config_;
  std::vector<std::function<Variable(const Variable&)>> modules_;
  int64_t dimension_;
};

}  // namespace tapegrad::models
