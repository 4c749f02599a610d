#include "tapegrad/train/unknown_options.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::train {
namespace {

struct ForeignOptions {
  /// With spaces between them.
  std::string_view names;
  std::string_view reason;
  /// If set, they cannot be honoured, and this option of ours comes nearest.
  std::string_view nearest;
};

const std::vector<ForeignOptions> kForeignOptions{
    {"pad_to_max_length group_by_length length_column_name", "texts are never padded"},
    {"overwrite_cache streaming dataloader_num_workers dataloader_pin_memory "
     "dataloader_prefetch_factor "
     "dataloader_persistent_workers preprocessing_num_workers",
     "the data is tokenized anew in each run, and kept in memory"},
    {"remove_columns remove_splits remove_unused_columns",
     "only the files and columns that are named are read"},
    {"shuffle_train_dataset", "the rows are always shuffled"},
    {"line_by_line", "each line is always a text of its own"},
    {"use_fast_tokenizer", "there is one tokenizer"},
    {"trust_remote_code", "no code is ever loaded from a model"},
    {"save_safetensors", "weights are always saved as safetensors"},
    {"metric_name return_entity_level_metrics", "all of a task's metrics are computed"},
    {"n_best_size", "every span of an answer is considered"},
    {"torch_compile full_determinism ddp_find_unused_parameters ddp_timeout local_rank "
     "eval_accumulation_steps skip_memory_metrics",
     "it is about PyTorch's workings"},
    {"run_name log_level logging_first_step logging_strategy", "the log is always metrics.jsonl"},
    {"dataset_name dataset_config_name", "data sets are not downloaded; save the rows to a file",
     "train_file"},
    {"tokenizer_name config_name config_overrides model_type", "the model's folder has all that",
     "model_name_or_path"},
    {"push_to_hub hub_model_id hub_token hub_strategy",
     "nothing is uploaded; `hf upload` takes the folder", "output_dir"},
    {"token use_auth_token", "set HF_TOKEN for a private model", "model_name_or_path"},
    {"use_cpu no_cuda use_mps_device", "the CPU is the default", "device"},
    {"deepspeed fsdp fsdp_config", "mpirun trains on several processes, each with the whole model",
     "gradient_checkpointing"},
    {"auto_find_batch_size per_gpu_train_batch_size batch_size", "give the size",
     "per_device_train_batch_size"},
    {"dataloader_drop_last", "an epoch uses every row", "max_train_samples"},
    {"greater_is_better", "each metric has its own direction", "metric_for_best_model"},
    {"save_only_model", "a checkpoint can always be resumed", "save_strategy"},
    {"logging_dir", "event files go to the folder runs in the output", "report_to"},
    {"data_seed shuffle_seed", "there is one seed", "seed"},
    {"label_all_tokens", "a word is tagged by its first token", "task"},
    {"validation_split_percentage", "give a share, not a percentage", "validation_split"},
    {"max_predict_samples", "every row is predicted", "test_file"},
    {"adafactor", "the optimizers are adamw and sgd", "optim"},
    {"max_length", "it has another name", "max_seq_length"},
    {"lr", "it has another name", "learning_rate"},
};

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j)
      diagonal = std::exchange(
          row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)}));
  }
  return row.back();
}

}  // namespace

std::string excuse_unknown_option(const std::string& name, bool is_off,
                                  std::span<const std::string> known) {
  const OptionName given{name};
  for (const auto& [names, reason, nearest] : kForeignOptions) {
    if (std::ranges::count(io::split_at_spaces(names), name) == 0) continue;
    if (nearest.empty() || is_off) return fmt::format("{} has no effect here: {}", given, reason);
    if (std::ranges::count(known, nearest) > 0)
      fail("{} is not supported: {}; see {}", given, reason, OptionName{nearest});
  }
  // A part of a name, such as "epochs", is as near as a slip of the finger.
  const auto distance = [&](const std::string& other) {
    return name.size() > 3 && other.find(name) != std::string::npos ? 2
                                                                    : edit_distance(name, other);
  };
  const auto best = std::ranges::min_element(known, {}, distance);
  const bool is_near = best != known.end() && distance(*best) <= 2 + name.size() / 3;
  fail("there is no option {}{}", given,
       is_near ? fmt::format("; did you mean {}?", OptionName{*best}) : "");
}

}  // namespace tapegrad::train
