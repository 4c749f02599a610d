#pragma once

#include <functional>
#include "tapegrad/io/checkpoint_file.h"
#include "tapegrad/train/task.h"
#include "tapegrad/train/training_options.h"

namespace tapegrad::train {

/// The weights of the best validation so far. They travel in every checkpoint, so that no
/// checkpoint depends on another, which might be pruned, damaged or left behind.
class BestModel {
 public:
  /// Throws if the task has no validation set, or no such metric.
  BestModel(const Task& task, const TrainingOptions& options);

  /// Takes note of a line of the log that has validation metrics.
  void consider(int64_t step, const Metrics& metrics, const nn::Module& model);
  bool is_out_of_patience() const { return patience_ > 0 && no_better_ >= patience_; }

  /// 0 until the first validation.
  int64_t step() const { return step_; }
  const Metrics& metrics() const { return metrics_; }
  const NamedTensors& weights() const { return weights_; }

  void add_to(io::CheckpointFile& checkpoint) const;
  /// False unless the checkpoint's was chosen by the same metric and data. If it has one at all,
  /// that is taken even so, and must be rescored.
  bool take_from(io::CheckpointFile& checkpoint, const std::filesystem::path& source);
  /// Gives the weights new metrics, which `validate` adds to a line of the log while `model` has
  /// them.
  void rescore(nn::Module& model, const std::function<void(Metrics&)>& validate);

 private:
  std::string metric_;
  std::string criterion_;
  int64_t patience_;

  int64_t step_ = 0;
  Metrics metrics_;
  NamedTensors weights_;
  int64_t no_better_ = 0;
};

}  // namespace tapegrad::train
