#pragma once

#include "embedding/losses.h"

namespace tapegrad::tasks {

/// The `named` loss if it is for this form, and otherwise the form's default.
const EmbeddingLoss& loss_for(Form form, const std::optional<std::string>& named);

/// All that an embedding model minimizes: a loss on the data, one on a teacher, or both.
class Objective {
 public:
  enum class Teacher { kNone, kEmbedder, kReranker };

  /// It is summed over the prefixes that have the `dimensions`, if there are any. Throws if nothing
  /// could be learned from the data in steps of `step_rows`.
  Objective(const Examples& examples, const Dataset& data, const LossOptions& options,
            Teacher teacher, std::vector<int64_t> dimensions, int64_t step_rows);

  /// Such as "cosent, and kl_div on the teacher".
  std::string name() const;
  /// Whether it does not add up over batches.
  bool spans_step() const;
  /// Whether the student's vectors are to be the teacher's.
  bool copies_vectors() const { return distillation_ && distillation_->loss() == "mse"; }

  /// Summed over the lineup's rows.
  Variable operator()(const Relations& relations, const Lineup& lineup,
                      const Variable& vectors) const;

 private:
  Variable on_prefix(const Relations& relations, const Lineup& lineup,
                     const Variable& vectors) const;

  const EmbeddingLoss* loss_ = nullptr;
  Teacher teacher_;
  std::optional<Distillation> distillation_;
  std::vector<int64_t> dimensions_;
};

}  // namespace tapegrad::tasks
