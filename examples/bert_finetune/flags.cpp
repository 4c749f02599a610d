#include "flags.h"

#include <CLI/CLI.hpp>
#include <cstring>

#include "habits.h"
#include "json_config.h"
#include "machine_flags.h"
#include "option_flags.h"
#include "tapegrad/core/error.h"

namespace bert_finetune {
namespace {

using console::kWrongFlags;

CLI::App& add_command(CLI::App& app, Flags& flags, Command command, const std::string& name,
                      const std::string& description, const std::string& example) {
  CLI::App& sub = *app.add_subcommand(name, description);
  sub.callback([&flags, command] { flags.command = command; });
  sub.footer(
      "--config FILE reads flags from a JSON object; those on the command line win.\n\n"
      "Example:\n  bert_finetune " +
      name + ' ' + example);
  sub.add_option("--model_name_or_path", flags.model,
                 "A Transformers folder, or a name on the Hugging Face hub")
      ->required();
  return sub;
}

void add_machine_flags(CLI::App& sub, Flags& flags, tapegrad::Device& device,
                       tapegrad::Precision& precision) {
  sub.option_defaults()->group("Machine");
  console::add_machine_flags(sub, flags.threads, device, precision);
  sub.add_option("--profile", flags.profile,
                 "Write a Chrome trace here, and print the time of each op")
      ->check(not_empty);
  sub.add_option("--memory_log", flags.memory_log, "Write a TSV of every allocation here")
      ->check(not_empty);
}

const std::string kFormats = "CSV, TSV, .xlsx, JSON Lines, or the task's own format";

void add_train_command(CLI::App& app, Flags& flags) {
  CLI::App& train = add_command(
      app, flags, Command::kTrain, "train", "Fine-tune a pretrained model on labelled texts",
      "--model_name_or_path google-bert/bert-base-uncased \\\n"
      "    --train_file train.csv --validation_file dev.csv --output_dir model");
  train.add_option("--train_file", flags.train_file, "Training data: " + kFormats)->required();
  train
      .add_option("--validation_file", flags.validation_file, "Data to evaluate on during training")
      ->check(not_empty);
  train
      .add_option("--output_dir", flags.finetune.output.output_dir,
                  "Folder for the model, checkpoints, metrics.jsonl and report.html")
      ->required()
      ->default_str("");
  add_flags(train, flags.finetune.table() + flags.output.table());
  train
      .add_option("--unlabeled_file", flags.unlabeled_file, "More texts, for the teacher to label")
      ->check(not_empty)
      ->group("Distillation");
  train
      .add_option(
          "--test_file", flags.test_file,
          "Texts to predict after training, into OUTPUT_DIR/predictions.jsonl or the --output_file")
      ->check(not_empty)
      ->group("Predictions");
  train.add_flag("--do_predict", flags.do_predict, "Require a --test_file")
      ->group("Transformers' scripts");
  train.add_flag("--disable_tqdm", flags.disable_tqdm, "Print lines in place of a progress bar")
      ->group("Transformers' scripts");
  for (const char* flag : {"--top_k", "--keep_columns", "--output_file"})
    train.get_option(flag)->needs("--test_file");
  train.get_option("--validation_split")->excludes("--validation_file");
  add_machine_flags(train, flags, flags.finetune.device, flags.finetune.training.precision);
  train.add_option("--profile_steps", flags.profile_steps, "Steps that --profile records")
      ->needs("--profile")
      ->check(CLI::PositiveNumber.description(""));
}

void add_inference_commands(CLI::App& app, Flags& flags) {
  CLI::App& evaluate = add_command(app, flags, Command::kEvaluate, "evaluate",
                                   "Score a fine-tuned model, and print one JSON object",
                                   "--model_name_or_path model --validation_file dev.csv");
  evaluate.add_option("--validation_file", flags.validation_file, "Labelled data: " + kFormats)
      ->required()
      ->check(not_empty);
  add_flags(evaluate, flags.finetune.columns.table() + flags.inference.task_options.table());

  CLI::App& predict = add_command(app, flags, Command::kPredict, "predict",
                                  "Apply a model to texts, and print a line of JSON for each",
                                  "--model_name_or_path model --test_file new.csv");
  predict
      .add_option("--test_file", flags.test_file,
                  "Texts: " + kFormats +
                      "; or - for a text on each line of standard input, with a tab inside a pair")
      ->required();
  add_flags(predict, flags.finetune.columns.text_table() + flags.output.table());
  tapegrad::OptionTable for_predicting = flags.inference.task_options.table();
  std::erase_if(for_predicting, [](const tapegrad::Option& option) {
    return option.name == "mlm_probability" || option.section == "Embedding";
  });
  add_flags(predict, for_predicting);

  CLI::App& embed = add_command(app, flags, Command::kEmbed, "embed", "Turn texts into vectors",
                                "--model_name_or_path sentence-transformers/all-MiniLM-L6-v2 \\\n"
                                "    --test_file texts.csv --output_file vectors.npy");
  embed
      .add_option("--test_file", flags.test_file,
                  "Texts: a table, a .txt with one on each line, or - for standard input")
      ->required();
  embed
      .add_option("--output_file", flags.output.output_file,
                  "NumPy file for a float32 matrix with a row for each text")
      ->required()
      ->check(not_empty)
      ->default_str("");
  add_flags(embed, flags.finetune.columns.text_table() + flags.embedding.table());

  for (CLI::App* sub : {&evaluate, &predict, &embed}) {
    add_flags(*sub, flags.inference.table());
    add_machine_flags(*sub, flags, flags.inference.device, flags.inference.precision);
  }
}

/// The arguments, quoted so that a shell would read them back.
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
  CLI::App app("Fine-tunes text encoders on labelled text, and runs them.", "bert_finetune");
  app.footer(
      "Example:\n"
      "  bert_finetune train --model_name_or_path google-bert/bert-base-uncased \\\n"
      "    --train_file train.csv --output_dir model\n"
      "  echo 'A fine film' | bert_finetune predict --model_name_or_path model --test_file -\n\n"
      "Each command has its own --help.");
  app.set_version_flag("--version", TAPEGRAD_VERSION);
  app.set_config("--config", "", "A JSON object of flags; those on the command line win");
  app.option_defaults()->always_capture_default();
  app.get_formatter()->column_width(44);
  console::escape_complaints(app);
  app.require_subcommand(1);
  app.fallthrough();

  Flags flags;
  app.config_formatter(std::make_shared<JsonConfig>(app, flags.notes));
  flags.finetune.command = command_line({argv + 1, argv + argc});
  add_train_command(app, flags);
  add_inference_commands(app, flags);
  try {
    std::vector<std::string> arguments = adapt_arguments(app, {argv + 1, argv + argc}, flags.notes);
    std::ranges::reverse(arguments);  // CLI11 takes them from the back.
    app.parse(arguments);
    if (flags.do_predict && flags.test_file.empty())
      throw CLI::RequiresError("--do_predict", "--test_file");
    flags.config_file = app.get_config_ptr()->as<std::string>();
    flags.finetune.model_name_or_path = flags.model;
    flags.finetune.will_predict = !flags.test_file.empty();
    validate(flags.finetune.table() + flags.inference.table() +
             flags.inference.task_options.table() + flags.output.table() + flags.embedding.table());
    flags.finetune.training.validate();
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
