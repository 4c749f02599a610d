#pragma once

// sentence-transformers' losses, with its default scales and margins; those on a teacher's scores
// take scaled cosines in place of its dot products. Each is summed over the rows, where that
// library takes the mean. `vectors` has one for each of a lineup's inputs.

#include "distillation.h"
#include "embedding/relations.h"

namespace tapegrad::tasks {

/// What a cosine is multiplied by to give a logit.
constexpr double kCosineScale = 20;

/// A loss on what the data says. Rows that say nothing are passed over.
struct EmbeddingLoss {
  std::string_view name;
  std::vector<Form> forms;
  /// What it needs of the data, for a message.
  std::string_view needs;
  /// Whether it compares rows with each other, and so does not add up over batches.
  bool spans_step;
  /// `rows` are positions in the lineup.
  Variable (*compute)(const Relations&, const Lineup&, Rows rows, const Variable& vectors);
  /// Set if it does not take every row of those forms.
  bool (*takes)(const Targets& row) = nullptr;
};

/// The first for a form is its default.
std::span<const EmbeddingLoss> embedding_losses();

/// Each row's first text ranks all other texts of the lineup as the teacher's vectors do.
Variable kl_div_of_vectors(const Distillation& distillation, const Relations& relations,
                           const Lineup& lineup, const Variable& vectors);
/// Each vector is the teacher's.
Variable mse_of_vectors(const Relations& relations, const Lineup& lineup, const Variable& vectors);
/// Each anchor ranks its own positive and negatives as a reranker does, by kl_div or margin_mse.
Variable loss_on_reranker(const Distillation& distillation, const Lineup& lineup,
                          const Variable& vectors);

/// Those rows of `vectors`.
Variable pick(const Variable& vectors, const std::vector<int64_t>& places);
/// Of the vectors along the last axes, which are broadcast.
Variable cosines(const Variable& a, const Variable& b);

}  // namespace tapegrad::tasks
