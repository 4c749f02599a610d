#include "scores.h"

#include <cmath>
#include <numeric>

#include "tapegrad/data/labels.h"
#include "tapegrad/io/bad_rows.h"
#include "tapegrad/io/text.h"

namespace tapegrad::tasks {
namespace {

using data::Example;
using data::Examples;

std::optional<double> score_in(const std::string& label) {
  if (const std::optional<double> number = io::parse_number(label)) return number;
  const std::string word = data::canonical_label(label);
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true" ? 1 : 0;
}

/// Beside 12,5 the point in 1.200 may group thousands.
void require_one_decimal_mark(const Examples& examples) {
  const auto first_with = [&](char mark) {
    return std::ranges::find_if(examples.rows, [&](const Example& row) {
      return row.label.find(mark) != std::string::npos;
    });
  };
  const auto point = first_with('.');
  const auto comma = first_with(',');
  if (point == examples.rows.end() || comma == examples.rows.end()) return;
  fail(
      "{}: the scores mix decimal marks, as in {:?} on line {} and {:?} on line {}; write them all "
      "like 1234.5",
      examples.source, point->label, point->line, comma->label, comma->line);
}

}  // namespace

std::vector<double> scores_in(const Examples& examples) {
  std::vector<double> scores;
  scores.reserve(examples.rows.size());
  io::BadRows bad(examples.source);
  for (const Example& row : examples.rows) {
    const std::optional<double> score =
        row.label.empty() && examples.may_lack_labels ? 0 : score_in(row.label);
    scores.push_back(score.value_or(0));
    if (score && std::isfinite(static_cast<float>(*score))) continue;
    bad.add(row.line, [&] {
      return fmt::format(
          "the score {:?} is not clearly a number; write it like 1234.5, or leave such rows out "
          "with {}",
          row.label, "ignore_labels"_option);
    });
  }
  bad.throw_if_any();
  require_one_decimal_mark(examples);
  if (scores.size() > 2) {
    const Example& last = examples.rows.back();
    const std::string text = io::fold_case(io::trim(last.text));
    const double above = std::accumulate(scores.begin(), scores.end() - 1, 0.0);
    const bool is_total =
        (text.empty() || text == "sum" || text.find("total") != std::string::npos) && above != 0 &&
        std::abs(scores.back() / above - 1) < 1e-3;
    require(!is_total, "{}:{}: this row looks like the total of those above; delete it",
            examples.source, last.line);
  }
  return scores;
}

void require_not_entailment(const Examples& examples) {
  const bool has_premises =
      !examples.text_columns.empty() && io::fold_case(examples.text_columns[0]) == "premise";
  require(
      !has_premises || !examples.has_labels(),
      "{}: the labels of premises and hypotheses are usually classes, of which entailment is the "
      "lowest. If a higher label does mean a better match, rename the columns",
      examples.source);
}

bool are_binary(std::span<const double> scores) {
  return std::ranges::all_of(scores, [](double score) { return score == 0 || score == 1; });
}

}  // namespace tapegrad::tasks
