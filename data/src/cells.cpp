#include "cells.h"

#include <algorithm>
#include <charconv>

#include "tapegrad/data/labels.h"
#include "tapegrad/io/json.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
namespace {

using Kind = io::Cell::Kind;

constexpr std::string_view kQuotes = "'\"";

/// Takes a quoted text, with Python's escapes, from the start of `rest`.
std::string take_quoted(std::string_view& rest) {
  std::string text;
  size_t i = 1;
  for (; i < rest.size() && rest[i] != rest[0]; ++i) {
    if (rest[i] != '\\' || i + 1 == rest.size()) {
      text += rest[i];
      continue;
    }
    const char code = rest[++i];
    const std::string_view digits = rest.substr(i + 1, code == 'x'   ? 2
                                                       : code == 'u' ? 4
                                                       : code == 'U' ? 8
                                                                     : 0);
    uint32_t value = 0;
    if (!digits.empty() &&
        std::from_chars(digits.data(), digits.data() + digits.size(), value, 16).ptr ==
            digits.data() + digits.size()) {
      io::append_utf8(text, value);
      i += digits.size();
    } else {
      text += code == 'n' ? '\n' : code == 't' ? '\t' : code == 'r' ? '\r' : code;
    }
  }
  require(i < rest.size(), "a quote in the list is never closed");
  rest.remove_prefix(i + 1);
  return io::to_valid_utf8(text);
}

/// What lies between the brackets of a printed list.
std::optional<std::string_view> inside_brackets(std::string_view text) {
  text = io::trim(text);
  const size_t kind =
      text.size() < 2 ? std::string_view::npos : std::string_view("[({").find(text[0]);
  if (kind == std::string_view::npos || text.back() != "])}"[kind]) return std::nullopt;
  text = text.substr(1, text.size() - 2);
  // "(none)" is a text.
  const bool is_prose =
      kind > 0 && !text.empty() && text.find_first_of("'\",") == std::string_view::npos;
  return is_prose ? std::nullopt : std::optional(text);
}

Names printed_items(std::string_view rest) {
  Names items;
  while (rest = io::trim_start(rest), !rest.empty()) {
    // NumPy 2 prints np.str_('a') and np.int64(3).
    if (rest.starts_with("np.") && rest.find('(') < 16) rest.remove_prefix(rest.find('(') + 1);
    if (!rest.empty() && kQuotes.find(rest[0]) != std::string_view::npos) {
      items.push_back(take_quoted(rest));
      if (rest.starts_with(')')) rest.remove_prefix(1);
      require(!io::trim_start(rest).starts_with(':'),
              "the cell is a dict, and must be JSON to be read as one");
      continue;
    }
    const bool is_number = !rest.empty() && rest[0] >= '0' && rest[0] <= '9';
    const size_t end = std::min(rest.find_first_of(is_number ? ",;| \n)" : ",;|"), rest.size());
    const std::string_view item = io::trim(rest.substr(0, end));
    require(!item.starts_with("..."), "the list was shortened with ... when it was printed");
    if (!item.empty()) items.emplace_back(item);
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return items;
}

Names without_blank_items(const Names& items) {
  Names kept;
  for (const std::string& item : items) {
    if (!io::trim(item).empty()) kept.emplace_back(io::trim(item));
  }
  return kept;
}

}  // namespace

Names split_at_any(std::string_view text, std::string_view marks) {
  Names parts;
  for (size_t start = 0; start <= text.size(); start += parts.back().size() + 1)
    parts.emplace_back(text.substr(start, text.find_first_of(marks, start) - start));
  return without_blank_items(parts);
}

bool is_list(const io::Cell& cell) {
  if (cell.kind != Kind::kText) return cell.kind == Kind::kList;
  const std::optional<std::string_view> inside = inside_brackets(cell.text);
  return inside && !inside->empty() &&
         (kQuotes.find(inside->front()) != std::string_view::npos || inside->starts_with("np."));
}

std::optional<Names> list_in(const io::Cell& cell) {
  if (cell.kind == Kind::kList) return cell.items;
  const auto inside = cell.kind == Kind::kText ? inside_brackets(cell.text) : std::nullopt;
  return inside ? std::optional(printed_items(*inside)) : std::nullopt;
}

Names labels_in(const io::Cell& cell, const std::string& delimiter) {
  if (cell.kind == Kind::kNested || io::trim(cell.text).starts_with("{\"")) {
    const auto object = io::parse_json<io::SortedJson>(cell.text, "the labels");
    require(object.is_object(),
            "the labels are not a list of texts or numbers; if they are spans, pass {} "
            "token_classification",
            "task"_option);
    Names labels;
    for (const auto& [name, value] : object.items()) {
      if (applies(value.dump(), name)) labels.push_back(name);
    }
    return without_blank_items(labels);
  }
  if (const std::optional<Names> items = list_in(cell)) return without_blank_items(*items);
  if (delimiter.empty()) return split_at_any(cell.text, ",;|");
  Names parts;
  for (size_t start = 0; start <= cell.text.size(); start += parts.back().size() + delimiter.size())
    parts.push_back(cell.text.substr(start, cell.text.find(delimiter, start) - start));
  return without_blank_items(parts);
}

bool applies(std::string_view value, std::string_view label) {
  value = io::trim(value);
  if (value.empty() || value == "0" || value == "1") return value == "1";
  const std::string key = canonical_label(std::string(value));
  require(key == "0" || key == "1" || key == "true" || key == "false",
          "{:?} is {:?}, but must be 0 or 1", label, value);
  return key == "1" || key == "true";
}

}  // namespace tapegrad::data
