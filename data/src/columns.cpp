#include "columns.h"

#include <fmt/format.h>

#include <algorithm>

#include "cells.h"
#include "tapegrad/data/labels.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
namespace {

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

Names choose_label_columns(const io::TableReader& table, const Request& request) {
  const std::string& named = request.options.label_column_name;
  if (!named.empty()) return table.find_column(named) ? Names{named} : split_at_any(named, ",");
  std::vector<Names> candidates;
  for (const Names* names : {&request.schema.label_columns, &request.schema.other_label_columns}) {
    for (const std::string& one : *names) {
      if (table.find_column(one)) candidates.push_back({one});
    }
    if (!candidates.empty()) break;
  }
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

Columns::Columns(const io::TableReader& table, const Request& request) {
  const Target target = request.schema.target;
  for (const std::string& name : choose_text_columns(table, request))
    texts.push_back(table.column(name));
  require(target != Target::kNone || request.options.label_column_name.empty(),
          "{} is for a task that has labels", "label_column_name"_option);
  if (!request.wants_labels || target == Target::kNone) return;

  for (const std::string& name : choose_label_columns(table, request)) {
    require(std::ranges::count(texts, labels.emplace_back(table.column(name))) == 0,
            "{}: the column {:?} cannot be both the text and the label", table.path(), name);
  }
  require(labels.size() == 1 ||
              (labels.size() > 1 && (target == Target::kClass || target == Target::kClasses)),
          "{} must name one column for this task", "label_column_name"_option);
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
  std::vector<size_t> used = texts;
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
