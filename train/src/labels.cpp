#include "tapegrad/train/labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <span>
#include <unordered_map>

#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::train {
namespace {

template <class Number>
std::optional<Number> parse(const std::string& text) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number);
  if (result.ec != std::errc() || result.ptr != end || !std::isfinite(number)) return std::nullopt;
  return number;
}

bool is_number(const std::string& text) { return parse<double>(text).has_value(); }

std::string spelling_key(const std::string& label) {
  // Spreadsheets and data frames turn 1 into 1.0.
  if (label.ends_with(".0") && is_number(label)) return label.substr(0, label.size() - 2);
  return io::fold_case(label);
}

}  // namespace

std::vector<std::string> distinct_labels(const Examples& examples) {
  std::map<std::string, const Example*> first_with_key;
  std::vector<std::string> labels;
  for (const Example& row : examples.rows) {
    const auto [entry, is_new] = first_with_key.try_emplace(spelling_key(row.label), &row);
    if (is_new) labels.push_back(row.label);
    const Example& first = *entry->second;
    require(
        row.label == first.label,
        "{}:{}: the label {:?} looks like {:?} on line {}; spell them the same, or clearly apart",
        examples.source, row.line, row.label, first.label, first.line);
  }
  std::ranges::sort(labels);
  if (std::ranges::all_of(labels, is_number)) std::ranges::stable_sort(labels, {}, parse<double>);
  return labels;
}

bool labels_are_ids(const Examples& examples, const std::vector<std::string>& labels) {
  return std::ranges::none_of(labels, is_number) &&
         std::ranges::all_of(examples.rows, [&](const Example& row) {
           return parse<size_t>(row.label).value_or(labels.size()) < labels.size();
         });
}

std::vector<int64_t> label_ids(const Examples& examples, const std::vector<std::string>& labels) {
  std::unordered_map<std::string_view, int64_t> id_of;
  for (int64_t id = 0; id < std::ssize(labels); ++id) id_of[labels[id]] = id;
  const bool are_ids = labels_are_ids(examples, labels);

  std::vector<int64_t> ids;
  ids.reserve(examples.rows.size());
  for (const Example& row : examples.rows) {
    if (!are_ids && !id_of.contains(row.label)) {
      fail("{}:{}: label {:?} is not one of the model's labels ({})", examples.source, row.line,
           row.label, list_labels(labels));
    }
    ids.push_back(are_ids ? *parse<int64_t>(row.label) : id_of[row.label]);
  }
  return ids;
}

std::string list_labels(const std::vector<std::string>& labels) {
  constexpr size_t kShown = 12;
  const auto shown = std::span(labels).first(std::min(labels.size(), kShown));
  // Quoting escapes control characters, which a terminal would otherwise obey.
  return fmt::format("{:?}{}", fmt::join(shown, ", "), labels.size() > kShown ? ", ..." : "");
}

}  // namespace tapegrad::train
