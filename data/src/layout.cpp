// Tells which source reads a file.

#include <algorithm>

#include "cells.h"
#include "columns.h"
#include "example_source.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
namespace {

using Format = io::DataFile::Format;

bool has_extension(const Request& request, std::initializer_list<std::string_view> extensions) {
  return std::ranges::count(extensions, request.file->extension()) > 0;
}

bool is_named_conll(const Request& request) {
  return has_extension(request, {".conll", ".conllu", ".iob", ".iob2", ".bio"});
}

Names without_blanks(Names lines) {
  std::erase_if(lines, [](const std::string& line) { return io::trim(line).empty(); });
  return lines;
}

/// Whether a cell of the line has one of the names that texts are looked for under.
bool names_a_text_column(std::string_view line, const Request& request) {
  Names known = request.trained_columns;
  for (const Names& names : request.schema.text_columns)
    known.insert(known.end(), names.begin(), names.end());
  // A sentence may have such a word between commas, but has a space after the first.
  if (line.find(", ") != std::string_view::npos) return false;
  std::string bare(line);
  std::erase(bare, '"');
  return std::ranges::any_of(split_at_any(bare, "\t,;"), [&](const std::string& cell) {
    return std::ranges::count(known, io::fold_case(cell), io::fold_case) > 0;
  });
}

/// Whether a text file has no columns, but a text or a pair on each line.
bool has_plain_lines(const Request& request, const Names& first) {
  if (request.options.imply_a_table() || has_extension(request, {".csv", ".tsv"})) return false;
  const Names lines = without_blanks(first);
  if (lines.empty()) return true;
  if (names_a_text_column(lines[0], request)) return false;
  const auto tabs = [](const std::string& line) {
    return std::ranges::count(io::trim(line), '\t');
  };
  const bool takes_pairs =
      request.trained_columns.size() == 2 || request.schema.target == Target::kAnswers;
  return tabs(lines[0]) <= (takes_pairs ? 1 : 0) ||
         std::ranges::count(lines, tabs(lines[0]), tabs) < std::ssize(lines);
}

bool is_fasttext(const Request& request, const Names& lines) {
  return !request.options.imply_a_table() && !lines.empty() &&
         lines[0].starts_with(kFastTextPrefix);
}

bool is_conll(const Request& request, const Names& first) {
  const ColumnOptions& options = request.options;
  if (has_extension(request, {".csv"}) || !options.delimiter.empty() || options.quotechar ||
      options.allow_ragged_rows || !options.sheet_name.empty()) {
    return false;
  }
  if (is_named_conll(request) || looks_like_conll(first)) return true;
  const Names lines = without_blanks(first);
  if (request.wants_labels) {
    // Or else it is a table with a whole sentence in each row.
    return lines.size() < 2 || !names_a_text_column(lines[0], request) ||
           std::ranges::none_of(lines, [](const std::string& line) {
             return line.find('\t') != std::string::npos &&
                    io::trim(line).find(' ') != std::string::npos;
           });
  }
  // One word on each line, with or without other fields after tabs.
  return !has_extension(request, {".txt", ".text", ".tsv"}) && lines.size() < first.size() &&
         std::ranges::all_of(lines, [](const std::string& line) {
           return line.substr(0, line.find('\t')).find(' ') == std::string::npos;
         });
}

/// SQuAD's nested form may be too large for a row of a table, so only its start is searched.
bool has_questions(const Names& lines) {
  const auto has = [&](std::string_view key) {
    return std::ranges::any_of(
        lines, [&](const std::string& line) { return line.find(key) != std::string::npos; });
  };
  return has(R"("paragraphs":)") || (has(R"("question":)") && has(R"("answers":)"));
}

/// As CoNLL, or as the same in CSV.
bool has_entity_tags(Names lines) {
  if (looks_like_conll(lines)) return true;
  for (std::string& line : lines) {
    std::erase(line, '"');
    std::ranges::replace_if(
        line, [](char byte) { return byte == ',' || byte == ';'; }, '\t');
  }
  return looks_like_conll(lines);
}

/// Whether the first row has a list of words, and no label for the text as a whole.
bool has_tagged_words(const io::TableReader& table, const std::string& label_column) {
  const auto has = [&](const Names& names, io::Cell::Kind kind) {
    return std::ranges::any_of(names, [&](const std::string& name) {
      const std::optional<size_t> column = table.find_column(name);
      const io::Cell* cell = column ? table.peek()->find(*column) : nullptr;
      return cell != nullptr && cell->kind == kind;
    });
  };
  const Names labels = label_column.empty() ? Schema().label_columns : Names{label_column};
  return has({"tokens", "words"}, io::Cell::Kind::kList) && !has(labels, io::Cell::Kind::kText) &&
         !has_all(table, {"text", "label"});
}

bool holds_only_positives(const io::TableReader& table, const Request& request) {
  const auto is_there = [&](const std::string& name) {
    return table.find_column(name).has_value();
  };
  return has_positives(table) && request.options.label_column_name.empty() &&
         std::ranges::none_of(request.schema.label_columns, is_there);
}

std::optional<Target> target_of_json(const Request& request) {
  constexpr int64_t kRowsToSee = 1000;
  io::TableOptions options = request.table_options();
  options.max_json_rows = kRowsToSee;
  io::TableReader table(*request.file, options);
  if (table.columns().size() == 1) return Target::kNone;
  if (has_tagged_words(table, request.options.label_column_name)) return Target::kTags;
  if (holds_only_positives(table, request)) return Target::kSimilarity;

  const std::string& named = request.options.label_column_name;
  Names names =
      named.empty() ? Names{"label", "labels", "cats", "spans", "entities"} : Names{named};
  std::erase_if(names, [&](const std::string& name) { return !table.find_column(name); });
  if (names.empty()) return std::nullopt;
  const size_t column = table.column(names[0]);
  std::optional<Target> target;
  while (const std::optional<io::Row> row = table.next()) {
    const io::Cell* cell = row->find(column);
    if (cell == nullptr || cell->kind == io::Cell::Kind::kText) continue;
    if (holds_spans(*cell)) return Target::kTags;
    if (cell->items.size() != 1) target = Target::kClasses;
  }
  return target;
}

}  // namespace

Names first_lines(const Request& request) {
  constexpr size_t kLines = 200;
  constexpr size_t kBytes = 4 << 20;
  io::LineReader reader = request.open_lines();
  Names lines;
  size_t bytes = 0;
  while (const std::optional<std::string_view> part = reader.next_part()) {
    if (std::cmp_greater(reader.number(), lines.size())) lines.emplace_back();
    lines.back() += io::without_line_ending(*part);
    bytes += part->size();
    if (lines.size() <= kLines && bytes <= kBytes) continue;
    if (lines.size() > 1) lines.pop_back();  // It may be incomplete.
    break;
  }
  return lines;
}

std::unique_ptr<ExampleSource> open_examples(const Request& request) {
  if (!request.file) return open_lines(request);
  const Target target = request.schema.target;
  const Format format = request.file->format();
  if (target == Target::kAnswers && format == Format::kJson) return open_squad(request);
  require(target != Target::kAnswers || !request.wants_labels,
          "{}: questions with answers must be in .json or .jsonl", request.name());

  if (format == Format::kText) {
    const Names lines = first_lines(request);
    if (target == Target::kTags && is_conll(request, lines)) return open_conll(request);
    if (target != Target::kTags && is_fasttext(request, lines)) return open_fasttext(request);
    const bool needs_labels =
        request.wants_labels && target != Target::kNone && !request.schema.may_lack_labels;
    if (!needs_labels && has_plain_lines(request, lines)) return open_lines(request);
  }
  io::TableReader table(*request.file, request.table_options());
  return target == Target::kTags && format != Format::kJson && has_word_rows(table, request)
             ? open_word_rows(std::move(table), request)
             : open_table(std::move(table), request);
}

std::optional<Target> evident_target(const io::DataFile& file, const ColumnOptions& options) try {
  const Request request{file, {}, options};
  const std::string& label = options.label_column_name;
  if (!options.label_delimiter.empty()) return Target::kClasses;
  if (label.find(',') != std::string::npos &&
      !io::TableReader(file, request.table_options()).find_column(label))
    return Target::kClasses;
  if (file.format() == Format::kWorkbook) return std::nullopt;
  Names lines = first_lines(request);
  if (file.format() == Format::kJson)
    return has_questions(lines) ? Target::kAnswers : target_of_json(request);

  if (is_fasttext(request, lines)) {
    const bool has_several = std::ranges::any_of(lines, [](const std::string& line) {
      return line.rfind(kFastTextPrefix) != line.find(kFastTextPrefix);
    });
    return has_several ? std::optional(Target::kClasses) : std::nullopt;
  }
  if (is_named_conll(request) || has_entity_tags(lines)) return Target::kTags;
  const bool has_one_column = !lines.empty() && names_a_text_column(lines[0], request) &&
                              split_at_any(lines[0], "\t,;").size() == 1;
  if (has_one_column || has_plain_lines(request, lines)) return Target::kNone;
  const bool may_have_positives =
      !lines.empty() && io::fold_case(lines[0]).find("pos") != std::string::npos;
  if (may_have_positives &&
      holds_only_positives(io::TableReader(file, request.table_options()), request))
    return Target::kSimilarity;
  return std::nullopt;
} catch (const ValueError&) {
  return std::nullopt;  // Reading the file will say what is wrong with it.
}

}  // namespace tapegrad::data
