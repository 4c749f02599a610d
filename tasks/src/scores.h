#pragma once

#include "tapegrad/data/examples.h"

namespace tapegrad::tasks {

/// The label of each row as a number, or 0 for a row that may lack it. Throws, with the lines, for
/// labels that are not clearly scores.
std::vector<double> scores_in(const data::Examples& examples);

/// Throws for the class ids of natural language inference, whose order is not that of similarity.
void require_not_entailment(const data::Examples& examples);

/// Whether each is 0 or 1.
bool are_binary(std::span<const double> scores);

}  // namespace tapegrad::tasks
