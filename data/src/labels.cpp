#include "tapegrad/data/labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "tapegrad/io/bad_rows.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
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

/// Equal for labels that are probably one. Other marks count, as "A+" and "C#" need them to.
std::string similarity_key(const std::string& label) {
  std::string key;
  for (const char byte : io::fold_appearance(label)) {
    const bool separates = byte == ' ' || byte == '\t' || byte == '_';
    if (!separates || !key.ends_with(' ')) key += separates ? ' ' : byte;
  }
  while (key.size() > 1 && (key.ends_with('.') || key.ends_with(' '))) key.pop_back();
  return canonical_label(key);
}

}  // namespace

std::string canonical_label(const std::string& label) {
  constexpr size_t kExactDigits = 15;  // A longer code would not survive as a double.
  const auto number = label.size() <= kExactDigits ? io::parse_number(label) : std::nullopt;
  if (number) return fmt::format("{}", *number);
  if (label == "True" || label == "TRUE") return "true";
  if (label == "False" || label == "FALSE") return "false";
  return io::compose_accents(label);
}

std::vector<std::string> distinct_labels(const Examples& examples,
                                         const std::vector<std::string>& known) {
  const std::unordered_set<std::string_view> exempt(known.begin(), known.end());
  std::unordered_set<std::string_view> seen;
  std::map<std::string, std::pair<std::string_view, int64_t>> first_alike;
  std::vector<std::string> labels;
  for (const Example& row : examples.rows) {
    for (const std::string& label : row.all_labels()) {
      if (!seen.insert(label).second) continue;
      const auto [entry, is_new] = first_alike.try_emplace(similarity_key(label), label, row.line);
      const auto [first, first_line] = entry->second;
      const bool is_apart = exempt.contains(label) && exempt.contains(first);
      require(is_apart || io::compose_accents(label) == io::compose_accents(first),
              "{}:{}: the label {:?} looks like {:?} on line {}; spell them the same, or list both "
              "in {}",
              examples.source, row.line, label, first, first_line, "label_names"_option);
      if (is_new || is_apart) labels.push_back(label);
      require(labels.size() <= kMaxLabels,
              "{}:{}: there are more than {} different labels; is this the label column?",
              examples.source, row.line, kMaxLabels);
    }
  }
  std::ranges::sort(labels);
  if (std::ranges::all_of(labels, is_number)) std::ranges::stable_sort(labels, {}, parse<double>);
  return labels;
}

bool labels_are_ids(const Examples& examples, const Classes& classes) {
  return !classes.from_data && std::ranges::none_of(classes.names, is_number) &&
         std::ranges::all_of(examples.rows, [](const Example& row) {
           return std::ranges::all_of(row.all_labels(), is_number);
         });
}

bool Classes::are_placeholders() const {
  size_t id = 0;
  return !from_data && std::ranges::all_of(names, [&](const std::string& name) {
    return name == fmt::format("LABEL_{}", id++);
  });
}

std::optional<Classes> names_for_placeholders(const Examples& examples, const Classes& classes) {
  if (classes.names.empty() || !classes.are_placeholders()) return std::nullopt;
  const std::vector<std::string> labels = distinct_labels(examples);
  size_t id = 0;
  const bool are_ids = std::ranges::all_of(labels, [&](const std::string& label) {
    return canonical_label(label) == std::to_string(id++);
  });
  if (are_ids || labels.size() != classes.names.size() || labels[0].starts_with("LABEL_"))
    return std::nullopt;
  return Classes{labels, /*from_data=*/true};
}

std::vector<int64_t> label_ids(const Examples& examples, const Classes& classes) {
  if (const auto named = names_for_placeholders(examples, classes))
    return label_ids(examples, *named);
  const bool are_ids = labels_are_ids(examples, classes);
  std::unordered_map<std::string, int64_t> id_of;
  for (int64_t id = 0; id < std::ssize(classes.names); ++id) {
    id_of[are_ids ? std::to_string(id) : classes.names[id]] = id;
    if (!are_ids) id_of.try_emplace(canonical_label(classes.names[id]), id);
  }

  io::BadRows bad(examples.source);
  std::vector<int64_t> ids;
  ids.reserve(examples.rows.size());
  for (const Example& row : examples.rows) {
    for (const std::string& label : row.all_labels()) {
      const auto found = id_of.find(id_of.contains(label) ? label : canonical_label(label));
      if (found != id_of.end()) {
        ids.push_back(found->second);
        continue;
      }
      bad.add(row.line, [&] {
        return fmt::format("label {:?} is not one of the model's labels ({}){}", label,
                           list_labels(classes.names), are_ids ? ", or a position among them" : "");
      });
      break;
    }
  }
  bad.throw_if_any();
  return ids;
}

std::string list_labels(const std::vector<std::string>& labels) {
  constexpr size_t kShown = 12;
  const auto shown = std::span(labels).first(std::min(labels.size(), kShown));
  // Quoting escapes control characters, which a terminal would otherwise obey.
  return fmt::format("{:?}{}", fmt::join(shown, ", "), labels.size() > kShown ? ", ..." : "");
}

}  // namespace tapegrad::data
