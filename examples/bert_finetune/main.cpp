#include <fmt/core.h>

#include <atomic>
#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include "flags.h"
#include "instruments.h"
#include "outputs.h"
#include "progress.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/inference/embedder.h"
#include "tapegrad/io/npy.h"
#include "tapegrad/train/finetune.h"

namespace bert_finetune {
namespace {

using namespace tapegrad;
using console::Console;
using console::print_result;
using data::ExampleReader;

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

/// Applies the model that has just been saved.
void predict_after_training(const Flags& flags, const io::DataFile& texts, Console& console) {
  const train::FinetuneOptions& run = flags.finetune;
  const tasks::Messages messages = progress_on(console).messages();
  const inference::Pipeline pipeline(run.output.output_dir,
                                     {.batch_size = run.per_device_eval_batch_size,
                                      .device = flags.group.own(run.device),
                                      .task_options = run.task_options},
                                     messages);
  write_predictions(
      pipeline, pipeline.open(texts, run.columns.without_labels(), ExampleReader::Labels::kIgnored),
      flags.output, print_result, messages);
}

void run_train(const Flags& flags, Console& console, Instruments& instruments) {
  std::optional<train::DataSource> validation;
  std::optional<io::DataFile> test;
  const io::DataFile training(flags.train_file);
  if (flags.validation_file) validation = io::DataFile(*flags.validation_file);
  if (!flags.test_file.empty()) test.emplace(flags.test_file);
  train::FinetuneOptions options = flags.finetune;
  if (!flags.unlabeled_file.empty()) options.unlabeled_file.emplace(flags.unlabeled_file);

  train::Callbacks callbacks = progress_on(console);
  callbacks.on_start = catch_stop_signals;
  callbacks.should_stop = [] { return stop_signal != 0; };
  instruments.profile_steps(callbacks);
  const train::TrainingResult result = train::finetune(options, training, validation, callbacks);

  const std::string folder = flags.finetune.output.output_dir;
  if (!result.finished) {
    console.say(
        fmt::format("Stopped after step {}, with a checkpoint in {}. To go on, repeat the "
                    "command with --resume_from_checkpoint",
                    result.steps, folder));
    instruments.finish();
    flags.group.barrier();  // The first rank to go takes the others with it.
    // So that a shell or a scheduler sees why the run ended. Only another rank may have been told.
    const int number = stop_signal != 0 ? stop_signal.load() : SIGTERM;
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
  console.say("Saved the model and its report in " + folder);
  nlohmann::ordered_json line{{"step", result.best_step.value_or(result.steps)}};
  line.update(result.metrics);
  if (!flags.group.is_first()) return;
  print_result(line.dump());
  if (test) predict_after_training(flags, *test, console);
}

void run_evaluate(const Flags& flags, Console& console, Instruments& instruments) {
  const inference::Pipeline pipeline(flags.model, flags.inference, progress_on(console).messages());
  instruments.start_profile();
  ExampleReader reader = pipeline.open(*flags.validation_file, flags.finetune.columns,
                                       ExampleReader::Labels::kRequired);
  const tasks::Evaluation evaluation = pipeline.evaluate(reader.read_all());
  if (flags.group.is_first()) print_result(evaluation.to_json());
}

void run_predict(const Flags& flags, Console& console, Instruments& instruments) {
  const tasks::Messages messages = progress_on(console).messages();
  const inference::Pipeline pipeline(flags.model, flags.inference, messages);
  instruments.start_profile();
  ExampleReader reader =
      pipeline.open(flags.test_file, flags.finetune.columns, ExampleReader::Labels::kIgnored);
  write_predictions(pipeline, std::move(reader), flags.output, print_result, messages);
}

void run_embed(const Flags& flags, Console& console, Instruments& instruments) {
  const tasks::Messages messages = progress_on(console).messages();
  const inference::Embedder embedder(flags.model, flags.inference, messages);
  const int64_t dimension = embedder.dimension(flags.embedding);
  io::NpyWriter vectors(flags.output.output_file, dimension);
  instruments.start_profile();
  ExampleReader reader(flags.test_file, data::Schema::plain_texts(), flags.finetune.columns,
                       ExampleReader::Labels::kIgnored);
  reader.check();
  int64_t cut = 0;
  for (std::vector<data::Example> rows; !(rows = reader.next_part()).empty();)
    vectors.append(embedder(rows, &cut, flags.embedding));
  vectors.commit();
  inference::report_rows(reader, vectors.rows(), cut, messages);
  console.say(fmt::format("Saved {} vectors of {} numbers in {}", vectors.rows(), dimension,
                          flags.output.output_file.native()));
}

void run(const Flags& flags) {
  if (flags.threads) set_num_threads(*flags.threads);
  Console console(/*quiet=*/!flags.group.is_first(), /*may_draw=*/!flags.disable_tqdm);
  for (const std::string& note : flags.notes) console.say(note);
  Instruments instruments(flags, console);
  switch (flags.command) {
    case Command::kTrain: run_train(flags, console, instruments); break;
    case Command::kEvaluate: run_evaluate(flags, console, instruments); break;
    case Command::kPredict: run_predict(flags, console, instruments); break;
    case Command::kEmbed: run_embed(flags, console, instruments); break;
  }
  instruments.finish();
}

int fail_with(std::string_view message, const train::Group& group) {
  // Most failures strike every rank. If rank 0 has one too, it speaks for all, and ends them.
  if (!group.is_first()) std::this_thread::sleep_for(std::chrono::seconds(2));
  const std::string rank = group.is_first() ? "" : fmt::format("on rank {}: ", group.rank());
  std::cerr << fmt::format("bert_finetune: {}{}\n", rank, escape_controls(message));
  return 1;
}

}  // namespace
}  // namespace bert_finetune

int main(int argc, char** argv) {
  using namespace bert_finetune;
  tapegrad::spell_options_as_flags();
  tapegrad::train::Group group;
  try {
    auto parsed = parse_flags(argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) return *status;
    auto& flags = std::get<Flags>(parsed);
    if (flags.command == Command::kTrain || flags.command == Command::kEvaluate)
      group = tapegrad::train::Group::world();
    flags.group = flags.finetune.group = group;
    flags.inference.ranks = group.ranks();
    flags.inference.device = group.own(flags.inference.device);
    name_outputs_by_rank(flags);
    name_predictions(flags);
    guard_outputs(flags);
    run(flags);
    return 0;
  } catch (const std::bad_alloc&) {
    return fail_with(
        "out of memory; lower the batch size, the sequence length or the number of rows", group);
  } catch (const std::exception& error) {
    return fail_with(error.what(), group);
  }
}
