#include "flags.h"

#include <CLI/CLI.hpp>
#include <cstring>

#include "json_config.h"
#include "machine_flags.h"
#include "tapegrad/core/error.h"

namespace bert_finetune {
namespace {

using console::kWrongFlags;

/// As an unset shell variable gives. CLI11 would take it for no file.
std::string not_empty(const std::string& name) { return name.empty() ? "the name is empty" : ""; }

CLI::App& add_command(CLI::App& app, Flags& flags, Command command, const std::string& name,
                      const std::string& description, const std::string& example) {
  CLI::App& sub = *app.add_subcommand(name, description);
  sub.callback([&flags, command] { flags.command = command; });
  sub.footer(
      "--config FILE reads flags from a JSON object; those on the command line win.\n\n"
      "Example:\n  bert_finetune " +
      name + ' ' + example);
  sub.add_option("--model_name_or_path", flags.options.model_name_or_path,
                 "A Transformers folder, or a name on the Hugging Face hub")
      ->required();
  sub.add_option("--model_revision", flags.options.model_revision,
                 "A branch, tag or commit on the hub");
  return sub;
}

void add_data_flags(CLI::App& sub, Flags& flags, bool with_labels) {
  sub.option_defaults()->group("Data");
  sub.add_option("--text_column_names", flags.columns.text_column_names,
                 "One name, or a,b for pairs [text, sentence, or sentence1,sentence2]")
      ->delimiter(',')
      ->default_str("");
  if (with_labels)
    sub.add_option("--label_column_name", flags.columns.label_column_name, "[label]");
  sub.add_option("--column_names", flags.columns.column_names, "a,b,c for a file without a header")
      ->delimiter(',')
      ->default_str("");
  sub.add_option("--encoding", flags.columns.encoding, "Such as utf-16 or cp1252 [utf-8]");
  sub.add_option("--max_seq_length", flags.options.max_seq_length,
                 "Longer texts are cut to this many tokens [as in training; at first 512, or 384 "
                 "for questions]")
      ->check(CLI::PositiveNumber.description(""));
}

void add_task_flags(CLI::App& sub, tapegrad::train::TaskOptions& options) {
  sub.option_defaults()->group("Task");
  sub.add_option("--doc_stride", options.doc_stride,
                 "Tokens that windows over a long text share [128, or half a window]")
      ->check(CLI::NonNegativeNumber.description(""));
  sub.add_option("--max_answer_length", options.max_answer_length, "In tokens")
      ->check(CLI::PositiveNumber.description(""));
  sub.add_flag_function(
      "--handle_impossible_answer,--version_2_with_negative",
      [&options](int64_t count) { options.handle_impossible_answer = count > 0; },
      "A question may have no answer, as in SQuAD 2 [as the model's folder says]");
  sub.add_option("--null_score_diff_threshold", options.null_score_diff_threshold,
                 "By how much no answer must beat the best one");
  if (sub.get_name() == "predict") return;
  sub.add_option("--mlm_probability", options.mlm_probability, "The share of tokens to mask")
      ->check(CLI::Range(1e-6, 1.0).description(""));
}

void add_learning_flags(CLI::App& sub, tapegrad::train::FinetuneOptions& options) {
  sub.option_defaults()->group("Task");
  sub.add_option_function<std::string>(
      "--task",
      [&options](const std::string& name) { options.task = tapegrad::train::parse_task(name); },
      "classification, multi_label, regression, token_classification, question_answering or "
      "masked_lm [as the model was fine-tuned; at first classification]");
  sub.add_option("--label_names", options.label_names,
                 "a,b,c: the classes, in the order of their ids")
      ->delimiter(',')
      ->default_str("");
  sub.add_option("--class_weights", options.class_weights, "none or balanced")
      ->check(CLI::IsMember({"none", "balanced"}).description(""));
  sub.add_option("--freeze_layers", options.freeze_layers,
                 "Freeze the embeddings and this many layers")
      ->check(CLI::NonNegativeNumber.description(""));
  sub.add_option("--lora_rank", options.lora_rank,
                 "Train only the head and adapters of this rank; use about 10x the learning rate")
      ->check(CLI::PositiveNumber.description(""));
  sub.add_option("--lora_alpha", options.lora_alpha, "[twice the rank]")
      ->check(CLI::PositiveNumber.description(""));
}

void add_machine_flags(CLI::App& sub, Flags& flags) {
  sub.option_defaults()->group("Machine");
  sub.add_option("--per_device_eval_batch_size", flags.options.per_device_eval_batch_size,
                 "The most rows in a batch, outside training [as many as 2048 tokens hold]")
      ->check(CLI::PositiveNumber.description(""));
  console::add_machine_flags(sub, flags.threads, flags.options.device,
                             flags.options.training.precision);
  sub.add_option("--profile", flags.profile, "Write a Chrome trace here, and print where time went")
      ->check(not_empty);
  sub.add_option("--memory_log", flags.memory_log, "List every allocation here, as TSV")
      ->check(not_empty);
}

void add_training_flags(CLI::App& sub, tapegrad::train::FinetuneOptions& options) {
  auto& training = options.training;
  sub.option_defaults()->group("Training");
  sub.add_option("--learning_rate", training.learning_rate, "At its peak");
  sub.add_option("--num_train_epochs", training.num_train_epochs, "May be a fraction");
  sub.add_option("--max_steps", training.max_steps, "Takes the place of the epochs, if positive");
  sub.add_option("--per_device_train_batch_size", training.per_device_train_batch_size,
                 "Rows in a batch, for each process");
  sub.add_option("--gradient_accumulation_steps", training.gradient_accumulation_steps,
                 "Batches in a step");
  sub.add_option("--optim", training.optim, "adamw or sgd");
  sub.add_option("--momentum", training.momentum, "For sgd");
  sub.add_option("--weight_decay", training.weight_decay, "Not on biases and LayerNorm");
  sub.add_option("--max_grad_norm", training.max_grad_norm, "0 turns clipping off");
  sub.add_option("--lr_scheduler_type", training.lr_scheduler_type, "linear, cosine or constant");
  sub.add_option("--warmup_ratio", training.warmup_ratio, "The share of the steps that warms up");
  sub.add_option("--seed", training.seed, "For a new head, the data order and dropout");
  sub.add_option("--dropout", options.dropout, "Replaces the model's own probabilities")
      ->check(CLI::Range(0.0, 0.99).description(""));
  sub.add_option("--max_train_samples", options.max_train_samples,
                 "Train on a random sample of this many rows")
      ->check(CLI::PositiveNumber.description(""));
  sub.add_flag("--ignore_mismatched_sizes", options.ignore_mismatched_sizes,
               "Start a new head if the model's own is for other labels");
}

void add_validation_flags(CLI::App& sub, tapegrad::train::FinetuneOptions& options) {
  auto& training = options.training;
  sub.option_defaults()->group("Validation");
  sub.add_option("--validation_split", options.validation_split,
                 "Without a validation file, the share of the rows to hold out")
      ->check(CLI::Range(1e-6, 0.99).description(""))
      ->excludes("--validation_file");
  sub.add_option("--eval_steps", training.eval_steps, "Steps between validations; 0 for an epoch");
  sub.add_flag("--load_best_model_at_end", training.load_best_model_at_end,
               "Save the weights of the best validation, not the last");
  sub.add_option("--metric_for_best_model", training.metric_for_best_model,
                 "Any figure that evaluate prints");
  sub.add_option("--early_stopping_patience", training.early_stopping_patience,
                 "End with the best model after this many validations that were no better");
}

void add_output_flags(CLI::App& sub, tapegrad::train::FinetuneOptions& options) {
  auto& output = options.output;
  sub.option_defaults()->group("Output");
  sub.add_option("--logging_steps", options.training.logging_steps,
                 "Steps between lines of metrics.jsonl");
  sub.add_option("--save_steps", options.training.save_steps, "Steps between checkpoints");
  sub.add_option("--save_total_limit", output.save_total_limit, "Checkpoints to keep; 0 for all")
      ->check(CLI::NonNegativeNumber.description(""));
  sub.add_option_function<std::string>(
         "--resume_from_checkpoint",
         [&output](const std::string& file) {
           // A config file says true or false.
           if (file != "false") output.resume_from_checkpoint = file == "true" ? "" : file;
         },
         "Go on from this checkpoint; without a value, from the newest")
      ->expected(0, 1)
      ->type_name("[FILE]");
  sub.add_option("--report_file", options.report_file,
                 "Also write the report here, with the texts of its mistakes and the command")
      ->check(not_empty)
      ->default_str("");
  sub.add_flag("--overwrite_output_dir", output.overwrite_output_dir,
               "Replace the results of an earlier run");
}

void add_commands(CLI::App& app, Flags& flags) {
  const std::string formats = "CSV, TSV, JSON Lines, or the task's own format";

  CLI::App& train = add_command(
      app, flags, Command::kTrain, "train", "Fine-tune a pretrained model on labelled texts",
      "--model_name_or_path google-bert/bert-base-uncased \\\n"
      "    --train_file train.csv --validation_file dev.csv --output_dir model");
  train.add_option("--train_file", flags.train_file, formats)->required();
  train.add_option("--validation_file", flags.validation_file, "Scored after each epoch")
      ->check(not_empty);
  train
      .add_option("--output_dir", flags.options.output.output_dir,
                  "Receives the model, checkpoints, metrics.jsonl and report.html")
      ->required()
      ->default_str("");
  add_data_flags(train, flags, /*with_labels=*/true);
  add_learning_flags(train, flags.options);
  add_training_flags(train, flags.options);
  add_validation_flags(train, flags.options);
  add_output_flags(train, flags.options);

  CLI::App& evaluate = add_command(app, flags, Command::kEvaluate, "evaluate",
                                   "Score a fine-tuned model, and print one JSON object",
                                   "--model_name_or_path model --validation_file dev.csv");
  evaluate.add_option("--validation_file", flags.validation_file, formats)
      ->required()
      ->check(not_empty);
  add_data_flags(evaluate, flags, /*with_labels=*/true);

  CLI::App& predict = add_command(app, flags, Command::kPredict, "predict",
                                  "Apply a model to texts, and print a line of JSON for each",
                                  "--model_name_or_path model --test_file new.csv");
  predict
      .add_option(
          "--test_file", flags.test_file,
          formats + "; or - for a text on each line of standard input, with a tab inside a pair")
      ->required();
  add_data_flags(predict, flags, /*with_labels=*/false);

  CLI::App& embed = add_command(app, flags, Command::kEmbed, "embed", "Turn texts into vectors",
                                "--model_name_or_path sentence-transformers/all-MiniLM-L6-v2 \\\n"
                                "    --test_file texts.csv --output_file vectors.npy");
  embed
      .add_option("--test_file", flags.test_file,
                  "A table, a .txt with a text on each line, or - for standard input")
      ->required();
  embed
      .add_option("--output_file", flags.output_file,
                  "A float32 matrix for NumPy, with a row for each text")
      ->required()
      ->check(not_empty);
  add_data_flags(embed, flags, /*with_labels=*/false);

  for (CLI::App* sub : {&train, &evaluate, &predict})
    add_task_flags(*sub, flags.options.task_options);
  for (CLI::App* sub : {&train, &evaluate, &predict, &embed}) add_machine_flags(*sub, flags);
  train.add_option("--profile_steps", flags.profile_steps, "Steps that --profile records")
      ->needs("--profile")
      ->check(CLI::PositiveNumber.description(""));
  train.add_flag("--gradient_checkpointing", flags.options.gradient_checkpointing,
                 "Less memory for a third more time, with the same result");
}

/// As a shell would take it back.
std::string command_line(std::span<char* const> arguments) {
  std::string line = "bert_finetune";
  for (const std::string_view argument : arguments) {
    const bool is_plain =
        !argument.empty() && std::ranges::all_of(argument, [](unsigned char byte) {
          return std::isalnum(byte) != 0 || std::strchr("-_./,:=+", byte) != nullptr;
        });
    std::string quoted = "'";
    for (const char byte : argument) quoted += byte == '\'' ? R"('\'')" : std::string(1, byte);
    line += ' ' + (is_plain ? std::string(argument) : quoted + '\'');
  }
  return line;
}

}  // namespace

std::variant<Flags, int> parse_flags(int argc, char** argv) {
  CLI::App app("Fine-tunes BERT models on labelled text, and uses them.", "bert_finetune");
  app.footer(
      "Example:\n"
      "  bert_finetune train --model_name_or_path google-bert/bert-base-uncased \\\n"
      "    --train_file train.csv --output_dir model\n"
      "  echo 'A fine film' | bert_finetune predict --model_name_or_path model --test_file -\n\n"
      "Each command has its own --help.");
  app.set_version_flag("--version", TAPEGRAD_VERSION);
  app.set_config("--config", "", "A JSON object of flags; those on the command line win");
  app.config_formatter(std::make_shared<JsonConfig>(app));
  app.option_defaults()->always_capture_default();
  app.get_formatter()->column_width(44);
  console::escape_complaints(app);
  app.require_subcommand(1);
  app.fallthrough();

  Flags flags;
  flags.options.command = command_line({argv + 1, argv + argc});
  add_commands(app, flags);
  try {
    app.parse(argc, argv);
    flags.config_file = app.get_config_ptr()->as<std::string>();
    flags.options.training.validate();
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    app.exit(app.get_subcommands().empty()
                 ? CLI::ValidationError("The command must be train, evaluate, predict or embed")
                 : error);
    return kWrongFlags;
  } catch (const tapegrad::ValueError& error) {
    app.exit(CLI::ValidationError(error.what()));
    return kWrongFlags;
  }
  return flags;
}

}  // namespace bert_finetune
