#include <fmt/core.h>

#include <atomic>
#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>

#include "console.h"
#include "flags.h"
#include "instruments.h"
#include "tapegrad/core/error.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/io/lines.h"
#include "tapegrad/train/pipeline.h"

namespace bert_finetune {
namespace {

using namespace tapegrad;
using train::ExampleReader;

std::atomic<int> stop_signal = 0;

/// The first Ctrl-C or SIGTERM lets the step end and be saved. A second one is not caught.
void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int number) { stop_signal = number; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Ctrl-C also ends a `tee` that reads our progress, and the checkpoint must outlive that.
  std::signal(SIGPIPE, SIG_IGN);
}

void print_line(const std::string& line) {
  if (!(std::cout << line << std::endl)) throw IoError("cannot write to standard output");
}

void print_metrics(nlohmann::ordered_json first, const train::Metrics& metrics) {
  first.update(metrics);
  print_line(first.dump());
}

void print_predictions(const std::vector<train::Prediction>& predictions) {
  for (const auto& [label, score] : predictions) {
    print_line(
        fmt::format(R"({{"label": {}, "score": {:#}}})", nlohmann::json(label).dump(), score));
  }
}

train::Pipeline load_pipeline(const Flags& flags, Console& console) {
  const train::FinetuneOptions& options = flags.options;
  return train::Pipeline(options.model_name_or_path,
                         {.max_seq_length = options.max_seq_length,
                          .batch_size = options.per_device_eval_batch_size,
                          .device = options.device,
                          .precision = options.training.precision},
                         console.callbacks());
}

void run_train(const Flags& flags, Console& console, Instruments& instruments) {
  train::Examples training =
      ExampleReader(flags.train_file, flags.columns, ExampleReader::Labels::kRequired).read_all();
  std::optional<train::Examples> validation;
  if (flags.validation_file) {
    validation = ExampleReader(*flags.validation_file, flags.columns,
                               ExampleReader::Labels::kRequired, training.text_columns)
                     .read_all();
  }

  train::Callbacks callbacks = console.callbacks();
  callbacks.on_start = catch_stop_signals;
  callbacks.should_stop = [] { return stop_signal != 0; };
  instruments.profile_steps(callbacks);
  const train::TrainingResult result =
      train::finetune(flags.options, std::move(training), validation, callbacks);

  const std::string folder = flags.options.output.output_dir;
  if (!result.finished) {
    console.say(
        fmt::format("Stopped after step {}, with a checkpoint in {}. To go on, repeat the "
                    "command with --resume_from_checkpoint",
                    result.steps, folder));
    instruments.finish();
    std::raise(stop_signal);  // So that a shell or a scheduler sees why the run ended.
  }
  console.say("Saved the model in " + folder);
  print_metrics({{"step", result.best_step.value_or(result.steps)}}, result.metrics);
}

void run_evaluate(const Flags& flags, Console& console, Instruments& instruments) {
  const train::Pipeline pipeline = load_pipeline(flags, console);
  instruments.start_profile();
  const train::Examples examples =
      ExampleReader(*flags.validation_file, flags.columns, ExampleReader::Labels::kRequired,
                    pipeline.config().text_columns)
          .read_all();
  print_metrics({{"rows", examples.rows.size()}}, pipeline.evaluate(examples));
}

void predict_standard_input(const train::Pipeline& pipeline, const std::string& encoding) {
  const bool pairs = pipeline.config().text_columns.size() == 2;
  io::LineReader lines = io::LineReader::standard_input(encoding);
  while (const std::optional<std::string_view> whole = lines.next()) {
    const std::string line(io::without_line_ending(*whole));
    if (pairs && std::ranges::count(line, '\t') != 1) {
      throw ValueError(fmt::format(
          "standard input:{}: the model takes two texts with a tab between them", lines.number()));
    }
    train::Example example{.text = pairs ? line.substr(0, line.find('\t')) : line};
    if (pairs) example.pair = line.substr(example.text.size() + 1);
    print_predictions(pipeline({&example, 1}));
  }
}

void run_predict(const Flags& flags, Console& console, Instruments& instruments) {
  const train::Pipeline pipeline = load_pipeline(flags, console);
  instruments.start_profile();
  if (flags.test_file == "-") return predict_standard_input(pipeline, flags.columns.encoding);

  ExampleReader reader(flags.test_file, flags.columns, ExampleReader::Labels::kIgnored,
                       pipeline.config().text_columns);
  // Several batches at a time, so that they are full and a file of any size fits in memory.
  const int64_t rows_at_once = flags.options.per_device_eval_batch_size.value_or(512);
  constexpr size_t kBytesAtOnce = 1 << 24;
  std::vector<train::Example> rows;
  size_t bytes = 0;
  while (std::optional<train::Example> example = reader.next()) {
    bytes += example->text.size() + (example->pair ? example->pair->size() : 0);
    rows.push_back(*std::move(example));
    if (std::ssize(rows) < rows_at_once && bytes < kBytesAtOnce) continue;
    print_predictions(pipeline(std::exchange(rows, {})));
    bytes = 0;
  }
  print_predictions(pipeline(rows));
}

void run(const Flags& flags) {
  if (flags.threads) set_num_threads(*flags.threads);
  Console console;
  Instruments instruments(flags, console);
  switch (flags.command) {
    case Command::kTrain: run_train(flags, console, instruments); break;
    case Command::kEvaluate: run_evaluate(flags, console, instruments); break;
    case Command::kPredict: run_predict(flags, console, instruments); break;
  }
  instruments.finish();
}

}  // namespace
}  // namespace bert_finetune

int main(int argc, char** argv) try {
  const auto parsed = bert_finetune::parse_flags(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  bert_finetune::run(std::get<bert_finetune::Flags>(parsed));
  return 0;
} catch (const std::bad_alloc&) {
  std::cerr << "bert_finetune: out of memory; lower the batch size, the sequence length or the "
               "number of rows\n";
  return 1;
} catch (const std::exception& error) {
  std::cerr << "bert_finetune: " << error.what() << '\n';
  return 1;
}
