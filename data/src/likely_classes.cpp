// Columns that would train without complaint, and give a useless model.

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "cells.h"
#include "tapegrad/data/labels.h"
#include "tapegrad/data/tags.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
namespace {

bool is_numeric(const std::string& label) { return io::parse_number(label).has_value(); }

void refuse_rows(const Examples& examples, const std::set<std::string>& labels,
                 std::string_view why) {
  if (labels.empty()) return;
  io::BadRows bad(examples.source);
  for (const Example& row : examples.rows) {
    const auto all = row.all_labels();
    const auto found = std::ranges::find_first_of(all, labels);
    if (found != all.end())
      bad.add(row.line, [&] { return fmt::format("the label {:?} {}", *found, why); });
  }
  fail("{}; leave such rows out with {}, or list all classes in {}", bad.message(),
       "ignore_labels"_option, "label_names"_option);
}

std::set<std::string> missing_marks(const Names& labels) {
  static const std::set<std::string_view> marks{"NA",  "N/A", "n/a",  "#N/A", "#NA", "<NA>",
                                                "NaN", "nan", "NULL", "null", "-",   "?"};
  // Among words, "None" is often a class.
  const bool others_are_numbers =
      std::ranges::count_if(labels, is_numeric) + 1 == std::ssize(labels);
  std::set<std::string> found;
  for (const std::string& label : labels) {
    if (marks.contains(label) || (label == "None" && others_are_numbers)) found.insert(label);
  }
  return found;
}

/// One or two classes with a single row, among classes that all have many.
std::set<std::string> strays(const std::vector<Example>& rows) {
  std::unordered_map<std::string_view, int64_t> counts;
  for (const Example& row : rows) {
    for (const std::string& label : row.all_labels()) ++counts[label];
  }
  std::set<std::string> singles;
  int64_t fewest = INT64_MAX;
  for (const auto& [label, count] : counts) {
    if (count == 1) singles.emplace(label);
    if (count > 1) fewest = std::min(fewest, count);
  }
  // Units come first and totals last, so there it takes less to be suspicious.
  const bool is_at_an_end =
      singles.contains(rows.front().label) || singles.contains(rows.back().label);
  const bool stand_out = singles.size() <= 2 && counts.size() >= singles.size() + 2 &&
                         fewest >= (is_at_an_end ? 3 : 5);
  return stand_out ? singles : std::set<std::string>();
}

bool look_like_scores(const Names& labels, size_t rows) {
  constexpr size_t kFewClasses = 11;  // Such as half stars from 0 to 5.
  if (labels.size() <= kFewClasses || !std::ranges::all_of(labels, is_numeric)) return false;
  std::vector<double> values(labels.size());
  std::ranges::transform(labels, values.begin(),
                         [](const std::string& label) { return *io::parse_number(label); });
  const auto [low, high] = std::ranges::minmax(values);
  return std::ranges::any_of(values, [](double value) { return value != std::floor(value); }) ||
         (2 * labels.size() > rows && high - low >= static_cast<double>(labels.size()));
}

/// Where no row has two labels, some label may be several with an unusual mark between them.
void require_split_labels(const Examples& examples, const Names& labels) {
  if (std::ranges::any_of(examples.rows, [](const Example& row) { return row.labels.size() > 1; }))
    return;
  const std::set<std::string> whole(labels.begin(), labels.end());
  for (const std::string& label : labels) {
    for (const char mark : std::string_view(" #/+&:")) {
      const Names parts = split_at_any(label, {&mark, 1});
      const bool is_several =
          parts.size() > 1 && (std::ranges::all_of(parts, is_numeric) ||
                               std::ranges::any_of(parts, [&](const std::string& part) {
                                 return whole.contains(part);
                               }));
      require(!is_several,
              "{}: no row has two labels, and {:?} may be several; say what separates them with {}",
              examples.source, label, "label_delimiter"_option);
    }
  }
}

void require_one_tag_scheme(const Examples& examples, const Names& tags) {
  const auto starts_entity = [](const std::string& tag) {
    return tag.starts_with("B-") || tag.starts_with("b-");
  };
  if (std::ranges::none_of(tags, starts_entity)) return;
  std::set<std::string> bare;
  std::ranges::copy_if(tags, std::inserter(bare, bare.end()), std::not_fn(is_scheme_tag));
  refuse_rows(examples, bare, "is neither O nor prefixed like the other tags");
}

}  // namespace

void require_likely_classes(const Examples& examples, const Names& labels, Target target,
                            bool has_label_delimiter) {
  if (target == Target::kTags) return require_one_tag_scheme(examples, labels);
  refuse_rows(examples, missing_marks(labels), "looks like the mark of a missing value");
  if (target == Target::kClasses) {
    if (!has_label_delimiter) require_split_labels(examples, labels);
    return;
  }
  require(!look_like_scores(labels, examples.rows.size()),
          "{}: the {} different labels look like scores; pass {} regression, or list them in {}",
          examples.source, labels.size(), "task"_option, "label_names"_option);
  refuse_rows(examples, strays(examples.rows),
              "is on no other row, as in a row of units or totals");
}

}  // namespace tapegrad::data
