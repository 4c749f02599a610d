#pragma once

#include "embedding/losses.h"

namespace tapegrad::tasks {

// `vectors` has one for each input of `data`, on the CPU.

/// How well the cosines of pairs follow their scores. The `loss` is taken over 1,024 rows at a
/// time.
Evaluation evaluate_similarity(const Examples& examples, const Dataset& data, const Tensor& vectors,
                               const EmbeddingLoss& loss);

/// Each anchor searches all positives and negatives for its own positives; or each text searches
/// the others for those of its class.
Evaluation evaluate_retrieval(const Examples& examples, const Dataset& data, const Tensor& vectors);

/// Throws unless one of those can be done.
void require_measurable(const Examples& examples);

}  // namespace tapegrad::tasks
