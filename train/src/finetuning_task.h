#pragma once

#include "tapegrad/tasks/catalogue.h"
#include "tapegrad/train/finetune.h"

namespace tapegrad::train {

struct LoadedTask {
  const tasks::TaskDefinition& definition;
  std::unique_ptr<tasks::TextTask> task;
  /// See Task::choices.
  Settings choices;
  /// Whether all of the model's weights have been trained before.
  bool is_trained;
};

struct TrainingData {
  data::Examples training;
  std::optional<data::Examples> validation;
};

/// The pretrained model, with a head for the task and a config that records how it is fine-tuned.
/// A resumed run passes its `earlier` choices. A classifier takes the classes of any `teacher`.
LoadedTask load_task(const tasks::TaskDefinition& definition, models::ModelFolder folder,
                     const FinetuneOptions& options, const data::Examples& training,
                     const tasks::TextTask* teacher, const Settings& earlier,
                     const models::Notify& notify);

/// A text task with its data, adapted to the training loop.
class FinetuningTask final : public Task {
 public:
  /// Encodes and checks the data. `teacher` may be null.
  FinetuningTask(LoadedTask loaded, TrainingData examples, const FinetuneOptions& options,
                 const tasks::TextTask* teacher, const tasks::Messages& messages);

  /// Runs the teacher over the training data, with the other ranks.
  void consult(const tasks::TextTask& teacher, Precision precision, const models::Notify& notify);
  /// Fits a new head, and fills in the `options` that were left to be chosen. It comes last.
  void choose_settings(FinetuneOptions& options, const Settings& earlier,
                       const tasks::Messages& messages);
  /// Whether the validation's metrics mean something before training.
  bool can_be_scored_at_once() const {
    return validation_ && loaded_.is_trained && loaded_.definition.defaults.scores_before;
  }

  models::EncoderModel& model() override { return task_->model(); }
  int64_t size() const override { return std::ssize(training_.targets); }
  int64_t count_tokens(Rows rows) const override { return task_->count_tokens(training_, rows); }
  int64_t count_targets(Rows rows) const override { return task_->count_targets(training_, rows); }
  Variable summed_loss(Rows rows) const override { return task_->summed_loss(training_, rows); }
  void differentiate(const tasks::Step& step) const override {
    task_->differentiate(training_, step);
  }
  std::optional<ValidationSet> validation_set() const override { return validation_set_; }
  Metrics validate() const override;
  Settings identity() const override;
  RecordedOptions recorded_options() const override;
  Settings choices() const override { return loaded_.choices; }
  void save(const std::filesystem::path& folder) const override;

  const tasks::TextTask& text_task() const { return *task_; }

  /// On the validation set, which there must be.
  tasks::Evaluation evaluate() const;
  /// The full result of the last validation.
  const std::optional<tasks::Evaluation>& last_evaluation() const { return last_evaluation_; }

 private:
  void fit_head(FinetuneOptions& options, const tasks::Messages& messages) const;

  LoadedTask loaded_;
  tasks::TextTask* task_ = loaded_.task.get();
  const FinetuneOptions& options_;
  /// Until the settings are chosen.
  data::Examples examples_;
  tasks::Dataset training_;
  std::string teacher_digest_ = "none";
  std::optional<data::Examples> validation_;
  tasks::Dataset encoded_validation_;
  std::optional<ValidationSet> validation_set_;
  mutable std::optional<tasks::Evaluation> last_evaluation_;
};

}  // namespace tapegrad::train
