#include "tapegrad/data/sampling.h"

#include <algorithm>
#include <unordered_map>

#include "tapegrad/core/random.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
namespace {

/// Rows that stay on the same side of a split.
struct Unit {
  std::vector<size_t> rows;
  std::string_view stratum;
  double score = 0;
};

std::vector<Unit> units_of(const std::vector<Example>& rows, const Schema& schema) {
  std::unordered_map<std::string_view, int64_t> frequency;
  for (const Example& row : rows) {
    for (const std::string& label : row.all_labels()) ++frequency[label];
  }
  std::vector<Unit> units;
  std::unordered_map<std::string_view, size_t> unit_of_text;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].pair && (schema.has_queries || schema.target == Target::kAnswers)) {
      const std::string& shared = schema.has_queries ? rows[i].text : *rows[i].pair;
      const auto [entry, is_new] = unit_of_text.try_emplace(shared, units.size());
      (is_new ? units.emplace_back() : units[entry->second]).rows.push_back(i);
    } else if (schema.target == Target::kScore) {
      units.push_back({.rows = {i}, .score = io::parse_number(rows[i].label).value_or(0)});
    } else {
      // Of several labels, the rarest is the one that a random split might miss.
      const auto labels = rows[i].all_labels();
      const auto rarest = std::ranges::min_element(
          labels, {}, [&](const std::string& label) { return frequency[label]; });
      units.push_back({.rows = {i}, .stratum = labels.empty() ? "" : std::string_view(*rarest)});
    }
  }
  return units;
}

/// Moves the chosen rows out, and keeps the order of both parts.
std::vector<Example> take_rows(std::vector<Example>& rows, const std::vector<bool>& chosen) {
  std::vector<Example> taken;
  std::vector<Example> left;
  for (size_t i = 0; i < rows.size(); ++i) (chosen[i] ? taken : left).push_back(std::move(rows[i]));
  rows = std::move(left);
  return taken;
}

}  // namespace

void keep_sample(Examples& examples, int64_t count, uint64_t seed) {
  require(count > 0, "a sample cannot have {} rows", count);
  if (count >= std::ssize(examples.rows)) return;
  const std::vector<int64_t> order =
      random_permutation(std::ssize(examples.rows), {.seed = seed, .subsequence = UINT64_MAX});
  std::vector<bool> chosen(order.size());
  for (const int64_t row : std::span(order).first(count)) chosen[row] = true;
  examples.rows = take_rows(examples.rows, chosen);
}

Examples hold_out(Examples& examples, double share, const Schema& schema, uint64_t seed) {
  require(share > 0 && share < 1, "cannot hold out a share of {}", share);
  const std::vector<Unit> units = units_of(examples.rows, schema);
  std::vector<int64_t> order =
      random_permutation(std::ssize(units), {.seed = seed, .subsequence = UINT64_MAX - 1});
  std::ranges::stable_sort(order, {},
                           [&](int64_t i) { return std::pair(units[i].stratum, units[i].score); });

  // Walking through the sorted units, and taking one whenever it is due, treats all strata alike.
  std::vector<bool> chosen(examples.rows.size());
  double due = 0;
  for (size_t place = 0; place < order.size(); ++place) {
    const Unit& unit = units[order[place]];
    const auto size = static_cast<double>(unit.rows.size());
    due += share * size;
    const bool is_last =
        place + 1 == order.size() || units[order[place + 1]].stratum != unit.stratum;
    if (is_last) due = std::min(due, size / 2);  // Carry no debt into the next stratum.
    if (is_last || due < size / 2) continue;
    due -= size;
    for (const size_t row : unit.rows) chosen[row] = true;
  }
  Examples held{examples.source, examples.text_columns, take_rows(examples.rows, chosen),
                examples.joined};
  require(!held.rows.empty(), "{}: there are too few rows to hold out {} of them", examples.source,
          share);
  return held;
}

}  // namespace tapegrad::data
