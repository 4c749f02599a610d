#pragma once

#include "tapegrad/train/examples.h"
#include "tapegrad/train/trainer.h"

namespace tapegrad::train {

struct FinetuneOptions {
  /// A folder or a hub name.
  std::string model_name_or_path;
  /// By default 128, or the length that the model was fine-tuned with before.
  std::optional<int64_t> max_seq_length;
  /// Trains on a random sample of this many rows.
  std::optional<int64_t> max_train_samples;
  /// Replaces every dropout probability of the model.
  std::optional<double> dropout;
  /// Starts a new head even though the model has one, as for a different set of labels.
  bool ignore_mismatched_sizes = false;
  /// Computes each layer again in backward, to save memory. It never changes a result.
  bool gradient_checkpointing = false;
  /// The most rows in a batch outside training, where batches are filled by their number of tokens.
  std::optional<int64_t> per_device_eval_batch_size;
  TrainingOptions training;
  OutputOptions output;
  Device device;
};

/// Fine-tunes a pretrained BERT to classify `training`, and leaves a Transformers folder. All that
/// can be checked is checked before the first step, and before the output folder is touched.
TrainingResult finetune(const FinetuneOptions& options, Examples training,
                        const std::optional<Examples>& validation = {},
                        const Callbacks& callbacks = {});

}  // namespace tapegrad::train
