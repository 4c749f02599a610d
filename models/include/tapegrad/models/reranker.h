#pragma once

// What sentence-transformers' CrossEncoder adds to the folder of a classifier.

#include "tapegrad/io/companion_files.h"
#include "tapegrad/models/bert_config.h"

namespace tapegrad::models {

enum class ScoreActivation { kIdentity, kSigmoid };

/// What turns the logit of a model with one output into its score: nothing for one that was
/// fine-tuned here; else the activation that its folder names; else the sigmoid, unless its
/// `problem_type` is regression. Throws if the folder asks for what is not implemented.
ScoreActivation score_activation(const BertConfig& config, const io::CompanionFiles& companions);

/// For a head that learns scores as they are: tells CrossEncoder to apply nothing to them.
void declare_raw_scores(BertConfig& config, io::CompanionFiles& companions);

/// For a model that has lost its head.
void forget_reranker(BertConfig& config, io::CompanionFiles& companions);

}  // namespace tapegrad::models
