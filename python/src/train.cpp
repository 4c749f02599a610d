// The training loop and its examples, which tapegrad/finetuning.py wraps.

#include "bindings.h"
#include "tapegrad/ops/concat.h"
#include "tapegrad/train/finetune.h"

namespace tapegrad::python {
namespace {

namespace fs = std::filesystem;
using namespace train;
using data::Example;
using data::Examples;

/// A file, or a function that makes examples for a schema.
using Source = std::variant<std::function<Examples(data::Schema)>, io::DataFile>;

/// Of the logits, their labels, and the words of each example.
using MetricsFunction =
    std::optional<std::function<Metrics(Variable, Variable, std::vector<int64_t>)>>;

DataSource as_data_source(const Source& source) {
  return std::visit([](const auto& one) { return DataSource(one); }, source);
}

/// As in the program, the first Ctrl-C lets the step end and be saved, and a second stops at once.
/// An exception in the user's callback is treated like the first, so that no work is lost to it.
TrainingResult finetune_interruptibly(FinetuneOptions options, const Source& training,
                                      const std::optional<Source>& validation,
                                      const std::optional<io::DataFile>& unlabeled,
                                      const std::function<bool(const StepReport&)>& wants_to_stop,
                                      const Notify& notify, const Notify& warn,
                                      const MetricsFunction& compute_metrics) {
  options.unlabeled_file = unlabeled;
  if (compute_metrics) {
    options.compute_metrics = [&](const tasks::Evaluation::Outputs& outputs) {
      const auto joined = [](const std::vector<Tensor>& parts) {
        return concat({parts.begin(), parts.end()});
      };
      return (*compute_metrics)(joined(outputs.logits), joined(outputs.labels), outputs.words);
    };
  }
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
      options, as_data_source(training),
      validation ? std::optional(as_data_source(*validation)) : std::nullopt,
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
  py::enum_<data::Target>(module, "Target")
      .value("NONE", data::Target::kNone)
      .value("CLASS", data::Target::kClass)
      .value("CLASSES", data::Target::kClasses)
      .value("SCORE", data::Target::kScore)
      .value("TAGS", data::Target::kTags)
      .value("ANSWERS", data::Target::kAnswers)
      .value("SIMILARITY", data::Target::kSimilarity);
  py::class_<data::Schema>(module, "Schema")
      .def_readonly("target", &data::Schema::target)
      .def_readonly("may_lack_labels", &data::Schema::may_lack_labels)
      .def_readonly("text_columns", &data::Schema::text_columns);
  py::class_<Example>(module, "Example")
      .def(py::init<std::string, std::optional<std::string>>())
      .def_readwrite("label", &Example::label)
      .def_readwrite("labels", &Example::labels)
      .def_readwrite("negatives", &Example::negatives)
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
      .def_readwrite("may_lack_labels", &Examples::may_lack_labels)
      .def_readwrite("has_literal_labels", &Examples::has_literal_labels);
  py::class_<io::DataFile>(module, "DataFile")
      .def(py::init<fs::path>(), kReleasesGil)
      .def_static("from_rows", &io::DataFile::from_rows, kReleasesGil);
}

/// Binds an aggregate that is pickled as a tuple of its `kMembers`, which are all of them, in
/// order.
template <class Aggregate, auto... kMembers>
py::class_<Aggregate> bind_record(py::module_& module, const char* name, const char* doc) {
  using State = decltype(std::tuple(Aggregate().*kMembers...));
  return py::class_<Aggregate>(module, name, doc)
      .def(py::init([](const State& state) {
        return std::apply([](const auto&... values) { return Aggregate{values...}; }, state);
      }))
      .def("__reduce__", [](const Aggregate& value) {
        return py::make_tuple(py::type::of<Aggregate>(), py::make_tuple(State(value.*kMembers...)));
      });
}

void bind_finetuning(py::module_& module) {
  bind_record<StepReport, &StepReport::step, &StepReport::total_steps, &StepReport::epoch,
              &StepReport::loss, &StepReport::learning_rate, &StepReport::grad_norm,
              &StepReport::tokens, &StepReport::seconds, &StepReport::logged>(
      module, "StepReport", "One step of finetune, as its callback sees it.")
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
  bind_record<TrainingResult, &TrainingResult::steps, &TrainingResult::finished,
              &TrainingResult::metrics, &TrainingResult::best_step, &TrainingResult::precision>(
      module, "TrainingResult", "What finetune returns.")
      .def_readonly("steps", &TrainingResult::steps)
      .def_readonly("finished", &TrainingResult::finished,
                    "False if the callback stopped the run, which saves a checkpoint but no model.")
      .def_readonly("metrics", &TrainingResult::metrics,
                    "The last line of metrics.jsonl, or that of best_step.")
      .def_readonly("precision", &TrainingResult::precision,
                    "The precision of the steps, such as 'int16'.")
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
  bind_examples(module);
  bind_finetuning(module);
}

}  // namespace tapegrad::python
