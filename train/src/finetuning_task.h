#pragma once

#include "tapegrad/train/finetune.h"
#include "task_loading.h"
#include "tasks/text_task.h"

namespace tapegrad::train {

/// A text task with its data, as the training loop wants it.
class FinetuningTask final : public Task {
 public:
  FinetuningTask(LoadedTask loaded, const Examples& training, std::optional<Examples> validation,
                 const FinetuneOptions& options, const Callbacks& callbacks);

  models::BertWithHead& model() override { return task_->model(); }
  int64_t size() const override { return std::ssize(training_.inputs); }
  int64_t count_tokens(Rows rows) const override;
  int64_t count_targets(Rows rows) const override { return task_->count_targets(training_, rows); }
  Variable summed_loss(Rows rows) const override { return task_->summed_loss(training_, rows); }
  std::optional<ValidationSet> validation_set() const override { return validation_set_; }
  Metrics validate() const override;
  Settings identity() const override;
  Settings choices() const override { return choices_; }
  void save(const std::filesystem::path& folder) const override;

  const TextTask& text_task() const { return *task_; }

  /// All that the last call of validate found.
  const std::optional<Evaluation>& last_evaluation() const { return last_evaluation_; }

 private:
  std::unique_ptr<TextTask> task_;
  Settings choices_;
  const FinetuneOptions& options_;
  Dataset training_;
  std::optional<Examples> validation_;
  std::optional<ValidationSet> validation_set_;
  mutable std::optional<Evaluation> last_evaluation_;
};

}  // namespace tapegrad::train
