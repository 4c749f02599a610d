#include "columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cells.h"
#include "tapegrad/data/labels.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
namespace {

constexpr std::string_view kNoColumn = "none";

/// The only one of `candidates` that the file has, and that is not part of another such.
Names find_columns(const io::TableReader& table, const std::vector<Names>& candidates,
                   std::string_view what, OptionName option) {
  std::vector<Names> found;
  std::ranges::copy_if(candidates, std::back_inserter(found),
                       [&](const Names& names) { return has_all(table, names); });
  std::erase_if(found, [all = found](const Names& one) {
    return one.size() == 1 && std::ranges::any_of(all, [&](const Names& other) {
             return other.size() > 1 && std::ranges::count(other, one[0]) > 0;
           });
  });
  require(found.size() == 1,
          "{}: cannot tell which column holds the {}; the columns are {:?}. Name it with {}, and "
          "give {} if the file has no header{}{}",
          table.path(), what, fmt::join(table.columns(), ", "), option, "column_names"_option,
          table.columns().size() == 1
              ? fmt::format(", and {} if it has columns", "delimiter"_option)
              : "",
          table.find_column("word") || table.find_column("tokens")
              ? fmt::format(". To tag words, pass {} token_classification", "task"_option)
              : "");
  return found[0];
}

bool holds_words(const io::TableReader& table, const std::string& name) {
  const std::optional<size_t> column = table.find_column(name);
  const io::Cell* cell = column ? table.peek()->find(*column) : nullptr;
  return cell != nullptr &&
         (is_list(*cell) || !(table.find_column("text") || table.find_column("sentence")));
}

Names choose_text_columns(const io::TableReader& table, const Request& request) {
  const Names& trained = request.trained_columns;
  Names names = request.options.text_column_names;
  for (const char* words : {"tokens", "words"}) {
    if (request.schema.target == Target::kTags && names.empty() && holds_words(table, words))
      names = {words};
  }
  const auto is_half_of = [&](const Names& pair) {
    return pair.size() == 2 && std::ranges::count(pair, trained[0]) > 0 && has_all(table, pair);
  };
  const bool may_be_pairs = request.schema.target == Target::kSimilarity && trained.size() == 1 &&
                            std::ranges::any_of(request.schema.text_columns, is_half_of);
  if (names.empty() && !may_be_pairs && has_all(table, trained)) names = trained;
  if (names.empty())
    names = find_columns(table, request.schema.text_columns, "text", "text_column_names"_option);

  if (request.schema.target == Target::kSimilarity) return names;  // Each file has its own form.
  const size_t count = request.options.text_column_delimiter ? 1 : names.size();
  require(count <= 2,
          "an example is one text or a pair, but {} text columns were named; {} joins them", count,
          "text_column_delimiter"_option);
  require(trained.empty() || count == trained.size(),
          "{}: the model was trained on {} ({}), but would be given {} ({}); use {}", table.path(),
          trained.size() == 2 ? "pairs" : "single texts", fmt::join(trained, ", "),
          count == 2 ? "pairs" : "single texts", fmt::join(names, ", "),
          "text_column_names"_option);
  return names;
}

/// Such as "negative", "neg", "negatives" and "negative_3".
bool names_negatives(const std::string& column) {
  std::string key = io::fold_case(column);
  key.erase(key.find_last_not_of("0123456789_ ") + 1);
  if (key.starts_with("hard_")) key.erase(0, 5);
  return key == "negative" || key == "negatives" || key == "neg";
}

bool numbers_rows(const std::string& key) {
  return key.empty() || key.starts_with("unnamed") || key.ends_with("idx") ||
         key.ends_with("index") || (key.ends_with("id") && !key.ends_with("valid"));
}

/// By its name, or by its first cell.
bool may_judge_pairs(const std::string& key, const io::Cell* first) {
  const auto is_in_key = [&](const char* word) { return key.find(word) != std::string::npos; };
  if (std::ranges::any_of(std::array{"label", "score", "similar", "duplicate", "relevan", "match"},
                          is_in_key))
    return true;
  const std::string value = first == nullptr ? "" : io::fold_case(io::trim(first->text));
  return io::parse_number(value) || value == "true" || value == "false" || value == "yes" ||
         value == "no";
}

/// Where labels are optional, those under a name that we do not know must not be passed over. Pairs
/// for search often come with other columns, so there only likely labels are refused.
void require_no_stray_labels(const io::TableReader& table, const std::vector<size_t>& texts,
                             bool are_for_search) {
  for (size_t column = 0; column < table.columns().size(); ++column) {
    const std::string key = io::fold_case(table.columns()[column]);
    require(numbers_rows(key) || std::ranges::count(texts, column) > 0 || names_negatives(key) ||
                (are_for_search && !may_judge_pairs(key, table.peek()->find(column))),
            "{}: the column {:?} may hold labels. Name it with {}, or give that as {} if {}",
            table.path(), table.columns()[column], "label_column_name"_option, kNoColumn,
            are_for_search ? "the two texts of every row belong together" : "there are none");
  }
}

Names choose_label_columns(const io::TableReader& table, const Request& request) {
  const std::string& named = request.options.label_column_name;
  const bool may_have_none = request.schema.may_lack_labels;
  if (may_have_none && named == kNoColumn && !table.find_column(named)) return {};
  if (!named.empty()) return table.find_column(named) ? Names{named} : split_at_any(named, ",");
  std::vector<Names> candidates;
  for (const Names* names : {&request.schema.label_columns, &request.schema.other_label_columns}) {
    for (const std::string& one : *names) {
      if (table.find_column(one)) candidates.push_back({one});
    }
    if (!candidates.empty()) break;
  }
  if (may_have_none && candidates.empty()) return {};
  return find_columns(table, candidates, "label", "label_column_name"_option);
}

Names names_at(const Names& names, const std::vector<size_t>& columns) {
  Names chosen;
  chosen.reserve(columns.size());
  for (const size_t column : columns) chosen.push_back(names[column]);
  return chosen;
}

}  // namespace

bool has_all(const io::TableReader& table, const Names& names) {
  return !names.empty() && std::ranges::all_of(names, [&](const std::string& name) {
    return table.find_column(name).has_value();
  });
}

bool has_positives(const io::TableReader& table) {
  return (table.find_column("anchor") || table.find_column("query")) &&
         (table.find_column("positive") || table.find_column("pos"));
}

void Columns::find_negatives(const io::TableReader& table, const ColumnOptions& options) {
  if (options.text_column_delimiter || texts.size() < 2) return;
  negatives.assign(texts.begin() + 2, texts.end());
  texts.resize(2);
  if (!options.text_column_names.empty()) return;
  for (size_t column = 0; column < table.columns().size(); ++column) {
    if (names_negatives(table.columns()[column]) && std::ranges::count(texts, column) == 0)
      negatives.push_back(column);
  }
}

Columns::Columns(const io::TableReader& table, const Request& request) {
  const Target target = request.schema.target;
  for (const std::string& name : choose_text_columns(table, request))
    texts.push_back(table.column(name));
  if (target == Target::kSimilarity) find_negatives(table, request.options);
  require(negatives.empty() || request.options.label_column_name.empty(),
          "{}: rows that have negatives take no {}", table.path(), "label_column_name"_option);
  require(target != Target::kNone || request.options.label_column_name.empty(),
          "{} is for a task that has labels", "label_column_name"_option);
  if (!request.wants_labels || target == Target::kNone) return;

  for (const std::string& name :
       negatives.empty() ? choose_label_columns(table, request) : Names()) {
    require(std::ranges::count(texts, labels.emplace_back(table.column(name))) == 0,
            "{}: the column {:?} cannot be both the text and the label", table.path(), name);
  }
  require(labels.size() == 1 || (labels.empty() && request.schema.may_lack_labels) ||
              (labels.size() > 1 && (target == Target::kClass || target == Target::kClasses)),
          "{} must name one column for this task", "label_column_name"_option);
  const bool has_no_labels = labels.empty() && !request.schema.label_columns.empty();
  require(!has_no_labels || request.options.ignore_labels.empty(), "{}: there are no labels for {}",
          table.path(), "ignore_labels"_option);
  if (has_no_labels && negatives.empty() && request.options.label_column_name.empty())
    require_no_stray_labels(table, texts, target == Target::kSimilarity && texts.size() == 2);
  for (size_t column = 0; column < table.columns().size(); ++column) {
    if (std::ranges::count(texts, column) + std::ranges::count(labels, column) > 0) continue;
    const std::string key = io::fold_case(table.columns()[column]);
    if (!id && (key == "id" || key == "idx")) id = column;
    const io::Cell* first = table.peek()->find(column);
    if (key == "answer" && first != nullptr &&
        (first->text == "accept" || first->text == "reject" || first->text == "ignore")) {
      verdict = column;
    }
  }
}

std::string Columns::summary(const Names& names) const {
  std::string text = fmt::format("the text from {}", list_labels(names_at(names, texts)));
  if (!labels.empty())
    text += fmt::format(" and the label from {}", list_labels(names_at(names, labels)));
  if (!negatives.empty())
    text += fmt::format(" and negatives from {}", list_labels(names_at(names, negatives)));
  std::vector<size_t> used = texts;
  used.insert(used.end(), negatives.begin(), negatives.end());
  used.insert(used.end(), labels.begin(), labels.end());
  if (verdict) used.push_back(*verdict);
  return text + unused_columns(names, used);
}

std::string unused_columns(const Names& names, const std::vector<size_t>& used) {
  Names unused;
  for (size_t column = 0; column < names.size(); ++column) {
    if (!names[column].empty() && std::ranges::count(used, column) == 0)
      unused.push_back(names[column]);
  }
  return unused.empty() ? "" : "; leaving " + list_labels(unused);
}

}  // namespace tapegrad::data
