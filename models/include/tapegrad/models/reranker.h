#pragma once

// What sentence-transformers' CrossEncoder adds to the folder of a classifier.

#include "tapegrad/io/companion_files.h"
#include "tapegrad/models/model_config.h"

namespace tapegrad::models {

enum class ScoreActivation { kIdentity, kSigmoid };

/// Whether the folder is a CrossEncoder whose head is pooling and other modules.
bool has_score_modules(const io::CompanionFiles& companions);

/// The activation that turns a one-output model's logit into its score. It is the identity for a
/// model that learned scores here. Otherwise it is the one that the folder names, or by default the
/// sigmoid, unless `problem_type` is regression. Throws if the folder asks for what is not
/// implemented.
ScoreActivation score_activation(const ModelConfig& config, const io::CompanionFiles& companions);

/// Tells CrossEncoder to apply no activation, as a regression head needs.
void declare_raw_scores(ModelConfig& config, io::CompanionFiles& companions);

/// Makes it a CrossEncoder's folder, which states its activation and its length limit.
void declare_cross_encoder(io::CompanionFiles& companions, ScoreActivation activation,
                           int64_t max_length);

/// Removes the CrossEncoder settings from a model whose head is dropped or replaced.
/// Returns whether there were files among them.
bool forget_reranker(ModelConfig& config, io::CompanionFiles& companions);

}  // namespace tapegrad::models
