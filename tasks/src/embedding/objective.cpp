#include "embedding/objective.h"

#include "embedding/evaluation.h"
#include "tapegrad/core/require.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::tasks {
namespace {

bool is_labelled(const Targets& row) { return !row.classes.empty() || row.score; }

void require_fit(const EmbeddingLoss& loss, const Examples& examples, const Dataset& data) {
  const bool is_for_form = std::ranges::count(loss.forms, Relations::of(data).form) > 0;
  for (size_t row = 0; row < data.targets.size(); ++row) {
    const Targets& targets = data.targets[row];
    require(
        !is_labelled(targets) || (is_for_form && (loss.takes == nullptr || loss.takes(targets))),
        "{}:{}: {} {} needs {}", examples.source, examples.rows[row].line, "loss"_option, loss.name,
        loss.needs);
  }
}

/// Throws unless some step can have something to tell apart.
void require_contrast(const Examples& examples, const Dataset& data, const EmbeddingLoss& loss,
                      int64_t step_rows) {
  const Relations& relations = Relations::of(data);
  const Targets& first = data.targets[0];
  const auto has_own_negative = [&](const Targets& row) {
    return has_negatives(row) &&
           !std::ranges::all_of(Rows(row.positions).subspan(2),
                                [&](int64_t input) { return relations.is_alike(row, input); });
  };
  if (std::ranges::any_of(data.targets, has_own_negative)) return;
  if (relations.form == Form::kScores) {
    require(
        std::ranges::any_of(
            data.targets,
            [&](const Targets& row) { return row.score && row.score != first.score; }),
        "{}: every pair has the score {:?}. If the two texts of every row belong together, give {} "
        "as none",
        examples.source, examples.rows[0].label, "label_column_name"_option);
  } else {
    const auto differs = [&](const Targets& row) {
      return is_labelled(row) && !(relations.is_alike(first, row.positions.back()) &&
                                   relations.is_alike(row, first.positions.back()));
    };
    require(std::ranges::any_of(data.targets, differs),
            "{}: no row can be a negative for another, because all have the same {}",
            examples.source,
            relations.form == Form::kClasses ? "label or text" : "anchor or positive");
  }
  require(step_rows > 1 || !loss.spans_step,
          "a step of one row has no negatives for the loss {}; raise {} or {}", loss.name,
          "per_device_train_batch_size"_option, "gradient_accumulation_steps"_option);
}

}  // namespace

const EmbeddingLoss& loss_for(Form form, const std::optional<std::string>& named) {
  return *std::ranges::max_element(embedding_losses(), {}, [&](const EmbeddingLoss& loss) {
    return std::pair(std::ranges::count(loss.forms, form), loss.name == named);
  });
}

Objective::Objective(const Examples& examples, const Dataset& data, const LossOptions& options,
                     Teacher teacher, std::vector<int64_t> dimensions, int64_t step_rows)
    : teacher_(teacher), dimensions_(std::move(dimensions)) {
  const Form form = Relations::of(data).form;
  if (form != Form::kTexts || teacher == Teacher::kNone) {
    require_measurable(examples);
    loss_ = options.loss
                ? &*std::ranges::find(embedding_losses(), *options.loss, &EmbeddingLoss::name)
                : &loss_for(form, {});
    require_fit(*loss_, examples, data);
    require_contrast(examples, data, *loss_, step_rows);
  }
  if (teacher == Teacher::kNone) return;
  require(loss_ != nullptr || !options.loss, "{} needs pairs or labels", "loss"_option);

  distillation_.emplace(options,
                        Choices{"kl_div", teacher == Teacher::kEmbedder ? "mse" : "margin_mse"},
                        loss_ != nullptr);
  require(
      teacher != Teacher::kReranker || std::ranges::all_of(data.targets, has_negatives),
      "a reranker teaches how to rank an anchor's positive and negatives, so every row needs them, "
      "and there can be no unlabelled texts");
  require(
      loss_ != nullptr || copies_vectors() || std::min(step_rows, std::ssize(data.inputs)) > 2,
      "kl_div ranks the other texts of a step, so it needs at least three different texts in one");
}

std::string Objective::name() const {
  std::string own(loss_ != nullptr ? loss_->name : "");
  if (!distillation_) return own;
  return fmt::format("{}{}{} on the teacher", own, own.empty() ? "" : ", and ",
                     distillation_->loss());
}

bool Objective::spans_step() const {
  return (loss_ != nullptr && loss_->spans_step) ||
         (teacher_ == Teacher::kEmbedder && !copies_vectors());
}

Variable Objective::operator()(const Relations& relations, const Lineup& lineup,
                               const Variable& vectors) const {
  const PrecisionScope exact(Precision::kFloat32);
  if (dimensions_.empty()) return on_prefix(relations, lineup, vectors);
  std::vector<Variable> losses;
  losses.reserve(dimensions_.size());
  for (const int64_t dimension : dimensions_)
    losses.push_back(
        on_prefix(relations, lineup, models::normalize(slice(vectors, 1, 0, dimension))));
  return sum(stack(losses));
}

Variable Objective::on_prefix(const Relations& relations, const Lineup& lineup,
                              const Variable& vectors) const {
  std::vector<int64_t> labelled;
  for (int64_t row = 0; row < lineup.size(); ++row) {
    if (is_labelled(*lineup.rows[row])) labelled.push_back(row);
  }
  Variable on_labels =
      labelled.empty() ? Variable() : loss_->compute(relations, lineup, labelled, vectors);
  if (!distillation_) return on_labels;
  return distillation_->mix(
      teacher_ == Teacher::kReranker ? loss_on_reranker(*distillation_, lineup, vectors)
      : copies_vectors()             ? mse_of_vectors(relations, lineup, vectors)
                         : kl_div_of_vectors(*distillation_, relations, lineup, vectors),
      on_labels);
}

}  // namespace tapegrad::tasks
