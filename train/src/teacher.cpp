#include "teacher.h"

#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::train {

std::optional<Teacher> Teacher::load(const FinetuneOptions& options,
                                     const tasks::TaskDefinition& student, const Settings& earlier,
                                     const tasks::Messages& messages) {
  const std::optional<std::string>& name = options.task_options.losses.teacher_model_name_or_path;
  if (!name) return std::nullopt;
  const Device device = options.group.own(options.device);
  Precision precision = choose_precision(options.training.precision, device, Phase::kTraining);
  if (precision == Precision::kInt8) precision = Precision::kInt16;
  if (options.training.precision == Precision::kAuto && earlier.contains(kTeacherPrecision))
    precision = parse_precision(earlier.at(kTeacherPrecision));

  const PrecisionScope scope(precision);
  io::HubOptions hub = messages.hub_options(io::kMainRevision, options.cache_dir);
  if (is_made_of_modules(student.head)) hub.parts.insert(io::ModelPart::kSentenceModules);
  auto folder = models::ModelFolder::open(*name, hub, models::purpose_on(device));
  tasks::TrainedTask trained = tasks::load_trained(
      std::move(folder), "the teacher " + *name, std::nullopt,
      {.batch_size = options.per_device_eval_batch_size, .ranks = options.group.ranks()},
      messages.notify);
  trained.task->model().to(device);
  return Teacher{std::move(trained.task), precision};
}

data::Examples read_unlabelled(const FinetuneOptions& options, const data::Schema& schema,
                               const data::Examples& training) {
  const io::DataFile& file = options.unlabeled_file.value();
  const bool compares_texts = schema.target == data::Target::kSimilarity;
  data::Schema texts = compares_texts ? data::Schema::plain_texts() : schema;
  texts.label_columns = texts.other_label_columns = {};
  texts.may_lack_labels = true;
  // The options name the columns of the labelled files, which a list of texts does not have.
  const bool has_own_form = file.extension() == ".txt" || (compares_texts && training.rows[0].pair);
  const data::ColumnOptions columns =
      has_own_form ? data::ColumnOptions{.encoding = options.columns.encoding}
                   : options.columns.without_labels();
  const bool shares_columns = !compares_texts || training.text_columns.size() == 1;
  data::Examples examples =
      data::ExampleReader(file, texts, columns, data::ExampleReader::Labels::kRequired,
                          shares_columns ? training.text_columns : std::vector<std::string>())
          .read_all();
  require(!examples.rows.empty(), "{}: there are no rows", examples.source);
  for (data::Example& row : examples.rows) row.label.clear();
  return examples;
}

data::Classes classes_from(const tasks::TextTask& teacher, const data::Examples& training,
                           const std::vector<std::string>& named) {
  data::Classes classes = teacher.model_classes();
  require(classes.names.size() >= 2, "the teacher of a classifier must have classes");
  if (!named.empty()) {
    require(std::ranges::equal(named, classes.names, {}, io::fold_case, io::fold_case) ||
                (classes.are_placeholders() && named.size() == classes.names.size()),
            "{} differs from the teacher's labels ({})", "label_names"_option,
            data::list_labels(classes.names));
    return {named};
  }
  try {
    label_ids(training, classes);
  } catch (const ValueError& error) {
    fail("the teacher has other labels than the data:\n{}", error.what());
  }
  const size_t in_data = distinct_labels(training).size();
  require(
      in_data == 0 || !labels_are_ids(training, classes) || in_data == classes.names.size(),
      "{}: it has {} numbered labels, but the teacher has {} ({}). If they are positions in that "
      "list, repeat it in {}",
      training.source, in_data, classes.names.size(), data::list_labels(classes.names),
      "label_names"_option);
  return names_for_placeholders(training, classes).value_or(classes);
}

void require_same_form(const tasks::TextTask& teacher, const data::Examples& training) {
  const size_t trained = teacher.config().finetuning.text_columns.size();
  require(trained == 0 || (trained == 2) == training.rows[0].pair.has_value(),
          "the teacher was trained on {}, but {} does not have them",
          trained == 2 ? "pairs of texts" : "single texts", training.source);
}

}  // namespace tapegrad::train
