// Checkpoints, the training loop and prediction, which tapegrad/checkpoint.py and finetuning.py
// wrap.

#include <pybind11/functional.h>

#include "bindings.h"
#include "tapegrad/train/checkpoint.h"
#include "tapegrad/train/finetune.h"
#include "tapegrad/train/pipeline.h"

namespace tapegrad::python {
namespace {

namespace fs = std::filesystem;
using namespace train;
using TextsByName = std::map<std::string, std::string>;

/// The tensors of a Python module, as the engine's checkpoints want them.
struct ModuleView : nn::Module {
  explicit ModuleView(const TensorsByName& tensors) {
    for (const auto& [name, tensor] : tensors) register_parameter(name, tensor);
  }
};

void bind_checkpoints(py::module_& module) {
  module.def(
      "save_checkpoint",
      [](const fs::path& path, const TensorsByName& model,
         const std::optional<optim::Optimizer*>& optimizer, const TextsByName& texts) {
        io::CheckpointFile checkpoint = capture(ModuleView(model), optimizer.value_or(nullptr));
        checkpoint.texts = texts;
        io::write_checkpoint_file(path, checkpoint);
      },
      kReleasesGil);

  py::class_<io::CheckpointFile>(module, "Checkpoint")
      .def(py::init([](const fs::path& path) {
        const Unlocked unlocked;
        return io::read_checkpoint_file(path);
      }))
      .def_readonly("texts", &io::CheckpointFile::texts)
      .def(
          "restore",
          [](io::CheckpointFile& checkpoint, const TensorsByName& model,
             const std::optional<optim::Optimizer*>& optimizer) {
            ModuleView view(model);
            restore(std::move(checkpoint), view, optimizer.value_or(nullptr));
          },
          kReleasesGil);
}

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
  py::class_<FinetuneOptions>(module, "FinetuneOptions")
      .def(py::init())
      .def_readwrite("model_name_or_path", &FinetuneOptions::model_name_or_path)
      .def_readwrite("max_seq_length", &FinetuneOptions::max_seq_length)
      .def_readwrite("max_train_samples", &FinetuneOptions::max_train_samples)
      .def_readwrite("dropout", &FinetuneOptions::dropout)
      .def_readwrite("ignore_mismatched_sizes", &FinetuneOptions::ignore_mismatched_sizes)
      .def_readwrite("gradient_checkpointing", &FinetuneOptions::gradient_checkpointing)
      .def_readwrite("per_device_eval_batch_size", &FinetuneOptions::per_device_eval_batch_size)
      .def_readwrite("device", &FinetuneOptions::device)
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
                                      const models::Notify& notify) {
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
       .should_stop = [&] { return stopping || deferred; }});
  if (deferred) std::rethrow_exception(deferred);
  return result;
}

void bind_finetuning(py::module_& module) {
  using Strings = std::vector<std::string>;
  py::class_<Example>(module, "Example")
      .def(py::init<std::string, std::optional<std::string>, std::string, int64_t>());
  py::class_<Examples>(module, "Examples")
      .def(py::init<std::string, Strings, std::vector<Example>>())
      .def_readonly("text_columns", &Examples::text_columns);
  module.def(
      "read_examples",
      [](const fs::path& path, const ColumnOptions& columns, const Strings& trained_columns) {
        return ExampleReader(path, columns, ExampleReader::Labels::kRequired, trained_columns)
            .read_all();
      },
      kReleasesGil);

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
      .def_readonly("best_step", &TrainingResult::best_step,
                    "With load_best_model_at_end, the step whose weights were saved.")
      .def("__repr__", [](const TrainingResult& result) {
        return py::str("TrainingResult(steps={}, finished={}, metrics={})")
            .format(result.steps, result.finished, result.metrics);
      });
  module.def("finetune", finetune_interruptibly);

  py::class_<Pipeline>(module, "Pipeline")
      .def(py::init([](const std::string& name_or_path, std::optional<int64_t> max_seq_length,
                       std::optional<int64_t> batch_size, Device device, Precision precision,
                       const models::Notify& notify) {
        const Computing computing;
        return std::make_unique<Pipeline>(
            name_or_path, PipelineOptions{max_seq_length, batch_size, device, precision},
            Callbacks{.notify = notify, .on_download = poll_during_download});
      }))
      .def(
          "predict",
          [](const Pipeline& pipeline, const std::vector<Example>& examples) {
            std::vector<std::pair<std::string, float>> results;
            for (Prediction& one : pipeline(examples))
              results.emplace_back(std::move(one.label), one.score);
            return results;
          },
          kComputes);
}

}  // namespace

void bind_train(py::module_& module) {
  bind_checkpoints(module);
  bind_options(module);
  bind_finetuning(module);
}

}  // namespace tapegrad::python
