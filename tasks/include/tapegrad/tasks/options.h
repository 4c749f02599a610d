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

/// Those of every task that offers a choice.
Choices loss_names();

/// What goes before each text that is embedded.
inline OptionTable prompt_options(std::optional<std::string>& prompt,
                                  std::optional<std::string>& prompt_name) {
  return {{"prompt", &prompt, "Text to put before each text [the model's default prompt]"},
          {"prompt_name", &prompt_name, "The same, by its name among the model's prompts"}};
}

/// What training minimizes.
struct LossOptions {
  std::optional<std::string> loss;
  std::optional<std::string> teacher_model_name_or_path;
  std::optional<std::string> distillation_loss;
  std::optional<double> distillation_alpha;
  std::optional<double> distillation_temperature;

  OptionTable table() {
    using enum OnResume;
    const OptionTable distillation{
        {"teacher_model_name_or_path", &teacher_model_name_or_path,
         "A trained model whose outputs this one also learns"},
        {"distillation_loss", &distillation_loss, "Loss on the teacher's outputs [by the task]",
         Choices{"kl_div", "margin_mse", "mse"}, kReport},
        {"distillation_alpha", &distillation_alpha,
         "Weight of that loss; the labels' loss has the rest [0.5]", Range{0, 1, true}, kReport},
        {"distillation_temperature", &distillation_temperature,
         "Divide both models' logits by this in kl_div [2]", Range{0.01, 100}, kReport}};
    return section("Task", {{"loss", &loss, "Loss for embedding or reranking [by the columns]",
                             loss_names(), kRefuse}}) +
           section("Distillation", distillation);
  }
};

/// The options that only some tasks have. Each task lists those that it uses.
struct TaskOptions {
  std::optional<int64_t> doc_stride;
  int64_t max_answer_length = 30;
  double mlm_probability = 0.15;
  std::optional<bool> handle_impossible_answer;
  double null_score_diff_threshold = 0;
  double threshold = 0.5;
  std::vector<std::string> matryoshka_dims;
  std::optional<std::string> prompt;
  std::optional<std::string> prompt_name;
  std::optional<std::string> query_prompt;
  std::optional<std::string> document_prompt;
  /// Only training has these, so they are not in the table.
  LossOptions losses;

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
    const OptionTable embedding{
        {"matryoshka_dims", &matryoshka_dims,
         "Train and score the vectors' first a,b,c numbers as vectors of their own", kAnyValue,
         OnResume::kRefuse},
        {"query_prompt", &query_prompt, "Prompt for anchors [the model's \"query\"]"},
        {"document_prompt", &document_prompt,
         "Prompt for positives and negatives [the model's \"document\" or \"passage\"]"}};
    return section("Task", options) +
           section("Embedding", prompt_options(prompt, prompt_name) + embedding);
  }
};

}  // namespace tapegrad::tasks
