#pragma once

#include "tapegrad/core/option.h"

namespace tapegrad::tasks {

/// Such as "classification" and "multi_label".
Choices task_names();

/// The options of every command that loads a model.
inline OptionTable model_options(std::string& revision, std::filesystem::path& cache_dir,
                                 std::optional<int64_t>& max_seq_length,
                                 std::optional<int64_t>& eval_batch_size) {
  const OptionTable options{
      {"model_revision", &revision, "Branch, tag or commit of a hub model"},
      {"cache_dir", &cache_dir, "Folder for hub models [the Hugging Face cache]"},
      {"max_seq_length", &max_seq_length,
       "Truncate texts to this many tokens [as in training, or 512; 384 for questions]", kPositive},
      {"per_device_eval_batch_size", &eval_batch_size,
       "Maximum rows in a batch outside training [as many as fit in 2048 tokens]", kPositive}};
  return section("Model", options);
}

/// The options that only some tasks have. Each task lists those that it uses.
struct TaskOptions {
  std::optional<int64_t> doc_stride;
  int64_t max_answer_length = 30;
  double mlm_probability = 0.15;
  std::optional<bool> handle_impossible_answer;
  double null_score_diff_threshold = 0;
  double threshold = 0.5;

  OptionTable table() {
    const OptionTable options{
        {"doc_stride", &doc_stride,
         "Tokens by which the windows over a long text overlap [128, or half a window; classifiers "
         "truncate without it]",
         kNonNegative},
        {"max_answer_length", &max_answer_length, "Maximum length of an answer, in tokens",
         kPositive},
        {"mlm_probability", &mlm_probability, "Share of the tokens to mask",
         Range{.high = 1, .excludes_low = true}, OnResume::kRefuse},
        {.name = "handle_impossible_answer",
         .field = &handle_impossible_answer,
         .help = "Allow an empty answer, as in SQuAD 2 [as the model's folder says]",
         .alias = "version_2_with_negative"},
        {"null_score_diff_threshold", &null_score_diff_threshold,
         "Margin by which the empty answer must beat the best span", Range{-kMaxFloat, kMaxFloat}},
        {"threshold", &threshold, "Probability above which a label applies, in multi-label",
         Range{0, 1}}};
    return section("Task", options);
  }
};

}  // namespace tapegrad::tasks
