#include "columns.h"

#include <fmt/format.h>

#include <algorithm>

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
  if (names.empty() && has_all(table, trained)) names = trained;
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

/// Pairs without labels all count as alike, so labels under a name that we do not know must not be
/// passed over.
void require_no_stray_labels(const io::TableReader& table, const std::vector<size_t>& texts) {
  for (size_t column = 0; column < table.columns().size(); ++column) {
    const std::string key = io::fold_case(table.columns()[column]);
    const bool numbers_rows = key.empty() || key.starts_with("unnamed") || key.ends_with("id") ||
                              key.ends_with("idx") || key.ends_with("index");
    const io::Cell* first = table.peek()->find(column);
    if (numbers_rows || first == nullptr || std::ranges::count(texts, column) > 0) continue;
    const std::string value = canonical_label(std::string(io::trim(first->text)));
    require(!io::parse_number(value) && value != "true" && value != "false",
            "{}: the column {:?} may hold scores. Name it with {}, or give that as {} if the two "
            "texts of every row belong together",
            table.path(), table.columns()[column], "label_column_name"_option, kNoColumn);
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
  if (options.text_column_names.size() > 2) return;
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
  if (target == Target::kSimilarity && texts.size() == 2 && labels.empty() && negatives.empty() &&
      request.options.label_column_name.empty() && !has_positives(table))
    require_no_stray_labels(table, texts);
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
