#include "finetuning_task.h"
#include "recipe.h"
#include "tapegrad/core/random.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"
#include "tapegrad/models/reranker.h"
#include "teacher.h"

namespace tapegrad::train {
namespace {

using Labels = std::vector<std::string>;
using data::list_labels;

/// A saved head can go on learning only from its own labels. Anything else is a typing mistake or a
/// new task, and only the user knows which.
void require_same_classes(const data::Classes& saved, const data::Examples& training,
                          const Labels& in_data, const Labels& named) try {
  require(named.empty() || named == saved.names, "{} differs from the model's ({})",
          "label_names"_option, list_labels(saved.names));
  label_ids(training, saved);
  require(
      !named.empty() || !labels_are_ids(training, saved) || in_data.size() == saved.names.size(),
      "{}: it has {} numbered labels, but the model has {} ({})", training.source, in_data.size(),
      saved.names.size(), list_labels(saved.names));
} catch (const ValueError& error) {
  fail("{}; to train a new head for these labels, pass {}", error.what(),
       "ignore_mismatched_sizes"_option);
}

data::Classes new_classes(const data::Examples& training, const Labels& in_data,
                          const Labels& named) {
  const std::set<std::string> distinct(named.begin(), named.end());
  require(distinct.size() == named.size() && !distinct.contains(""),
          "{} has a name twice, or an empty one", "label_names"_option);
  data::Classes classes{named.empty() ? in_data : named, /*from_data=*/named.empty()};
  require(classes.names.size() >= 2,
          "{}: a classifier needs at least two labels, but there is only {}", training.source,
          list_labels(classes.names));
  return classes;
}

/// Whether a new head would get the same classes as the saved one. Labels that are numbers count as
/// the same if they are the ids of all its classes.
bool has_same_classes(const data::Classes& saved, const data::Examples& training,
                      const Labels& in_data, const Labels& named) {
  if (!named.empty()) return named == saved.names;
  if (in_data.size() != saved.names.size()) return false;
  try {
    label_ids(training, saved);
    return true;
  } catch (const ValueError&) {
    return false;
  }
}

/// A head whose classes are LABEL_0, LABEL_1 and so on takes as many names from the user or the
/// data.
data::Classes renamed(const data::Classes& saved, const data::Examples& training,
                      const Labels& named) {
  if (named.empty()) return names_for_placeholders(training, saved).value_or(saved);
  return saved.are_placeholders() && named.size() == saved.names.size() ? data::Classes{named}
                                                                        : saved;
}

std::optional<int64_t> number_in(const Settings& choices, const std::string& key) {
  const auto number = choices.contains(key) ? io::parse_number(choices.at(key)) : std::nullopt;
  if (!number || *number < 0 || *number > INT32_MAX) return std::nullopt;
  return static_cast<int64_t>(*number);
}

}  // namespace

LoadedTask load_task(const tasks::TaskDefinition& definition, models::ModelFolder folder,
                     const FinetuneOptions& options, const data::Examples& training,
                     const tasks::TextTask* teacher, const Settings& earlier,
                     const models::Notify& notify) {
  constexpr int64_t kDefaultLength = 512;
  models::ModelConfig& config = folder.config;
  models::FinetuningRecord& record = config.finetuning;
  const bool has_classes = definition.schema.has_classes();
  std::optional<data::Classes> taught;
  if (teacher != nullptr && has_classes)
    taught = classes_from(*teacher, training, options.label_names);
  const Labels& named = taught ? taught->names : options.label_names;
  require(has_classes || named.empty(), "{} is for tasks that have classes", "label_names"_option);

  const std::optional<models::SavedHead> saved = folder.saved_head();
  bool keeps_head =
      saved && tasks::task_of(*saved, config).schema.target == definition.schema.target;
  data::Classes classes{keeps_head ? saved->labels : Labels(), record.labels_from_data};
  Labels known = named;
  known.insert(known.end(), classes.names.begin(), classes.names.end());
  const Labels in_data = has_classes ? distinct_labels(training, known) : Labels();
  if (keeps_head && has_classes && !options.ignore_mismatched_sizes)
    classes = renamed(classes, training, named);
  if (keeps_head && options.ignore_mismatched_sizes) {
    keeps_head = earlier.contains("head")
                     ? earlier.at("head") == "saved"
                     : !has_classes || has_same_classes(classes, training, in_data, named);
  }
  if (!keeps_head) {
    classes =
        has_classes ? new_classes(training, in_data, named) : data::Classes{{}, classes.from_data};
    if (has_classes && named.empty() && earlier.empty())
      require_likely_classes(training, in_data, definition.schema.target,
                             !options.columns.label_delimiter.empty());
    record.task_flags.clear();
    record.doc_stride.reset();
    if (definition.preferred_length) record.max_seq_length.reset();
  } else if (has_classes) {
    require_same_classes(classes, training, in_data, named);
  }
  if (has_classes && notify) notify("Labels: " + list_labels(classes.names));
  if (!keeps_head || classes.names != saved->labels)
    record.labels_are_literals = has_classes && classes.from_data && training.has_literal_labels;
  config.labels = classes.names;
  record.labels_from_data = taught.value_or(classes).from_data;
  if (taught && taught->from_data)
    record.labels_are_literals = teacher->config().finetuning.labels_are_literals;
  for (const std::string_view task : tasks::task_names())
    record.task_flags.erase(std::string(task));
  config.problem_type = definition.problem_type;
  if (&tasks::task_of({definition.head, config.labels}, config) != &definition)
    record.task_flags.emplace(definition.name);
  if (options.dropout) config.encoder = config.encoder->with_dropout(*options.dropout);
  const models::HeadKind kind = keeps_head ? saved->kind : definition.head;
  const bool was_reranker =
      !keeps_head && models::forget_reranker(config, folder.weights.companions());
  const bool is_for_search = is_made_of_modules(kind) || definition.schema.has_queries;
  if (is_for_search && !was_reranker) folder.read_sentence_files(kind);
  if (definition.configure != nullptr) definition.configure(folder, options.task_options, training);

  const tasks::Preprocessor preprocessor(
      folder,
      options.max_seq_length ? options.max_seq_length : number_in(earlier, "max_seq_length"),
      number_in(earlier, "usual_length")
          .value_or(definition.preferred_length.value_or(kDefaultLength)));
  record.max_seq_length = preprocessor.max_length();
  record.tokenizer_was_checked |= record.text_columns.empty();
  record.text_columns = training.text_columns;
  record.joined_columns = training.joined.names;
  record.text_column_delimiter = training.joined.delimiter;

  require(!keeps_head || !options.head_init.ends_with("probe") || !earlier.empty(),
          "{} is for a new head, but the model's own is kept", "head_init"_option);
  std::string init = earlier.contains("head_init") ? earlier.at("head_init") : "random";
  if (earlier.empty() && !keeps_head)
    init = choose_head_init(options, definition, config, training);
  require(options.head_init == "auto" || options.head_init == init,
          "cannot resume, because {} was {} and is now {}", "head_init"_option, init,
          options.head_init);
  if (init == "mean_probe" && earlier.empty() && notify) {
    notify(
        fmt::format("Adding a layer that averages the tokens for the head; {} probe does without",
                    "head_init"_option));
  }

  using enum models::EncoderModel::HeadWeights;
  manual_seed(options.training.seed);
  auto model = models::EncoderModel::load(std::move(folder), kind,
                                          keeps_head             ? kSaved
                                          : init == "mean_probe" ? kNewOnMean
                                                                 : kNew,
                                          options.output.resume_from_checkpoint ? nullptr : notify);
  model->freeze_mean_layer();
  return {definition,
          definition.make(
              {std::move(model),
               preprocessor,
               {options.task_options, options.per_device_eval_batch_size, options.group.ranks()}}),
          {{"head", keeps_head ? "saved" : "new"},
           {"head_init", init},
           {"max_seq_length", std::to_string(preprocessor.max_length())}},
          /*is_trained=*/keeps_head || is_made_of_modules(kind)};
}

}  // namespace tapegrad::train
