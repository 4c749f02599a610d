// The training loop with its options and examples, which tapegrad/finetuning.py wraps.

#include "bindings.h"
#include "tapegrad/train/finetune.h"

namespace tapegrad::python {
namespace {

namespace fs = std::filesystem;
using namespace train;

void bind_options(py::module_& module) {
  py::class_<TrainingOptions>(module, "TrainingOptions")
      .def_readwrite("learning_rate", &TrainingOptions::learning_rate)
      .def_readwrite("num_train_epochs", &TrainingOptions::num_train_epochs)
      .def_readwrite("max_steps", &TrainingOptions::max_steps)
      .def_readwrite("per_device_train_batch_size", &TrainingOptions::per_device_train_batch_size)
      .def_readwrite("gradient_accumulation_steps", &TrainingOptions::gradient_accumulation_steps)
      .def_readwrite("optim", &TrainingOptions::optim)
      .def_readwrite("momentum", &TrainingOptions::momentum)
      .def_readwrite("weight_decay", &TrainingOptions::weight_decay)
      .def_readwrite("max_grad_norm", &TrainingOptions::max_grad_norm)
      .def_readwrite("lr_scheduler_type", &TrainingOptions::lr_scheduler_type)
      .def_readwrite("warmup_ratio", &TrainingOptions::warmup_ratio)
      .def_readwrite("seed", &TrainingOptions::seed)
      .def_readwrite("precision", &TrainingOptions::precision)
      .def_readwrite("logging_steps", &TrainingOptions::logging_steps)
      .def_readwrite("save_steps", &TrainingOptions::save_steps)
      .def_readwrite("eval_steps", &TrainingOptions::eval_steps)
      .def_readwrite("load_best_model_at_end", &TrainingOptions::load_best_model_at_end)
      .def_readwrite("metric_for_best_model", &TrainingOptions::metric_for_best_model)
      .def_readwrite("early_stopping_patience", &TrainingOptions::early_stopping_patience);
  py::class_<OutputOptions>(module, "OutputOptions")
      .def_readwrite("output_dir", &OutputOptions::output_dir)
      .def_readwrite("overwrite_output_dir", &OutputOptions::overwrite_output_dir)
      .def_readwrite("resume_from_checkpoint", &OutputOptions::resume_from_checkpoint)
      .def_readwrite("save_total_limit", &OutputOptions::save_total_limit);
  py::class_<TaskOptions>(module, "TaskOptions")
      .def(py::init())
      .def_readwrite("doc_stride", &TaskOptions::doc_stride)
      .def_readwrite("max_answer_length", &TaskOptions::max_answer_length)
      .def_readwrite("handle_impossible_answer", &TaskOptions::handle_impossible_answer)
      .def_readwrite("null_score_diff_threshold", &TaskOptions::null_score_diff_threshold)
      .def_readwrite("mlm_probability", &TaskOptions::mlm_probability);
  py::class_<FinetuneOptions>(module, "FinetuneOptions")
      .def(py::init())
      .def_readwrite("model_name_or_path", &FinetuneOptions::model_name_or_path)
      .def_readwrite("model_revision", &FinetuneOptions::model_revision)
      .def_readwrite("max_seq_length", &FinetuneOptions::max_seq_length)
      .def_readwrite("max_train_samples", &FinetuneOptions::max_train_samples)
      .def_readwrite("dropout", &FinetuneOptions::dropout)
      .def_readwrite("ignore_mismatched_sizes", &FinetuneOptions::ignore_mismatched_sizes)
      .def_readwrite("gradient_checkpointing", &FinetuneOptions::gradient_checkpointing)
      .def_readwrite("per_device_eval_batch_size", &FinetuneOptions::per_device_eval_batch_size)
      .def_readwrite("device", &FinetuneOptions::device)
      .def_readwrite("group", &FinetuneOptions::group)
      .def_property(
          "task", [](const FinetuneOptions& options) { return to_string(task_of(options)); },
          [](FinetuneOptions& options, std::string_view name) { options.task = parse_task(name); })
      .def_readwrite("label_names", &FinetuneOptions::label_names)
      .def_readwrite("class_weights", &FinetuneOptions::class_weights)
      .def_readwrite("validation_split", &FinetuneOptions::validation_split)
      .def_readwrite("freeze_layers", &FinetuneOptions::freeze_layers)
      .def_readwrite("lora_rank", &FinetuneOptions::lora_rank)
      .def_readwrite("lora_alpha", &FinetuneOptions::lora_alpha)
      .def_readwrite("report_file", &FinetuneOptions::report_file)
      .def_readwrite("command", &FinetuneOptions::command)
      .def_readonly("task_options", &FinetuneOptions::task_options)
      .def_readonly("training", &FinetuneOptions::training)
      .def_readonly("output", &FinetuneOptions::output);
  py::class_<ColumnOptions>(module, "ColumnOptions")
      .def(py::init())
      .def_readwrite("text_column_names", &ColumnOptions::text_column_names)
      .def_readwrite("label_column_name", &ColumnOptions::label_column_name)
      .def_readwrite("column_names", &ColumnOptions::column_names)
      .def_readwrite("encoding", &ColumnOptions::encoding);
}

/// As in the program, the first Ctrl-C lets the step end and be saved, and a second stops at once.
/// An exception in the user's callback is treated like the first, so that no work is lost to it.
TrainingResult finetune_interruptibly(const FinetuneOptions& options, const Examples& training,
                                      const std::optional<Examples>& validation,
                                      const std::function<bool(const StepReport&)>& wants_to_stop,
                                      const Notify& notify, const Notify& warn) {
  bool started = false;
  bool stopping = false;
  std::exception_ptr deferred;
  const auto deferring = [&](const std::function<void()>& python_code) {
    try {
      python_code();
    } catch (const py::error_already_set&) {
      if (!started || deferred) throw;
      deferred = std::current_exception();
    }
  };

  const Unlocked unlocked;
  const InterruptScope interruptible([&] { deferring(check_signals); });
  TrainingResult result = finetune(
      options, training, validation,
      {.notify = notify,
       .on_download = poll_during_download,
       .on_start = [&] { started = true; },
       .on_step =
           [&](const StepReport& report) { deferring([&] { stopping = wants_to_stop(report); }); },
       .should_stop = [&] { return stopping || deferred; },
       .warn = warn});
  if (deferred) std::rethrow_exception(deferred);
  return result;
}

void bind_examples(py::module_& module) {
  using Strings = std::vector<std::string>;
  py::class_<Example>(module, "Example")
      .def(py::init<std::string, std::optional<std::string>>())
      .def_readwrite("label", &Example::label)
      .def_readwrite("labels", &Example::labels)
      .def_readwrite("line", &Example::line)
      .def_property_readonly("is_pair",
                             [](const Example& example) { return example.pair.has_value(); })
      .def_static("from_words",
                  [](const Strings& words, const Strings& tags) {
                    return Example::from_words(words, tags);
                  })
      .def_static("from_question",
                  [](std::string_view question, const std::string& context,
                     const std::vector<std::pair<std::string, std::optional<int64_t>>>& given) {
                    std::vector<Example::Answer> answers;
                    answers.reserve(given.size());
                    for (const auto& [text, start] : given) answers.push_back({text, start});
                    return Example::from_question(question, context, answers);
                  });
  py::class_<Examples>(module, "Examples")
      .def(py::init<std::string, Strings, std::vector<Example>>())
      .def_readonly("text_columns", &Examples::text_columns);
  module.def(
      "read_examples",
      [](const fs::path& path, const ColumnOptions& columns, const Strings& trained_columns,
         std::string_view task) {
        return ExampleReader(path, columns, ExampleReader::Labels::kRequired, trained_columns,
                             parse_task(task))
            .read_all();
      },
      kReleasesGil);
}

void bind_finetuning(py::module_& module) {
  py::class_<StepReport>(module, "StepReport", "One step of finetune, as its callback sees it.")
      .def_readonly("step", &StepReport::step, "From 1.")
      .def_readonly("total_steps", &StepReport::total_steps)
      .def_readonly("epoch", &StepReport::epoch)
      .def_readonly("loss", &StepReport::loss)
      .def_readonly("learning_rate", &StepReport::learning_rate)
      .def_readonly("grad_norm", &StepReport::grad_norm, "Before clipping.")
      .def_readonly("tokens", &StepReport::tokens)
      .def_readonly("seconds", &StepReport::seconds)
      .def_readonly("logged", &StepReport::logged,
                    "This step's line of metrics.jsonl, if it has one.")
      .def("__repr__", [](const StepReport& report) {
        return py::str("StepReport(step={}/{}, loss={:.4f})")
            .format(report.step, report.total_steps, report.loss);
      });
  py::class_<TrainingResult>(module, "TrainingResult", "What finetune returns.")
      .def_readonly("steps", &TrainingResult::steps)
      .def_readonly("finished", &TrainingResult::finished,
                    "False if the callback stopped the run, which saves a checkpoint but no model.")
      .def_readonly("metrics", &TrainingResult::metrics,
                    "The last line of metrics.jsonl, or that of best_step.")
      .def_readonly("precision", &TrainingResult::precision, "That of the steps, such as 'int16'.")
      .def_readonly("best_step", &TrainingResult::best_step,
                    "With load_best_model_at_end, the step whose weights were saved.")
      .def("__repr__", [](const TrainingResult& result) {
        return py::str("TrainingResult(steps={}, finished={}, metrics={})")
            .format(result.steps, result.finished, result.metrics);
      });
  module.def("finetune", finetune_interruptibly);
}

}  // namespace

void bind_train(py::module_& module) {
  bind_options(module);
  bind_examples(module);
  bind_finetuning(module);
}

}  // namespace tapegrad::python
