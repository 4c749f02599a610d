#include "table/record_reader.h"

#include <algorithm>

#include "tapegrad/core/require.h"
#include "tapegrad/io/table.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

constexpr unsigned char kStrict = CSV_STRICT | CSV_REPALL_NL;

/// Stands in for a delimiter or a quote that the dialect lacks. UTF-8 has no use for these bytes.
constexpr unsigned char kNoDelimiter = 0xFE;
constexpr unsigned char kNoQuote = 0xFF;

bool is_blank(const Record& record) {
  return record.cells.size() <= kMaxColumns &&
         std::ranges::all_of(record.cells, [](const auto& cell) { return trim(cell).empty(); });
}

}  // namespace

RecordReader::RecordReader(const DataFile& file, const std::string& encoding, Dialect dialect)
    : lines_(file, encoding), dialect_(dialect) {
  for (int64_t line = 1; line < dialect.first_line; ++line) lines_.next();
  csv_init(&parser_, kStrict);
  csv_set_delim(&parser_, dialect.delimiter ? *dialect.delimiter : kNoDelimiter);
  csv_set_quote(&parser_, dialect.quoting ? dialect.quote : kNoQuote);
  csv_set_space_func(&parser_, [](unsigned char) { return 0; });
}

std::optional<Record> RecordReader::next() {
  while (read_record()) {
    // Excel reads, and some programs write, a first line that names the delimiter.
    const bool is_hint = record_.line == 1 && record_.cells.size() <= 2 && !is_blank(record_) &&
                         record_.cells[0].starts_with("sep=") && record_.cells[0].size() <= 5;
    // In a file of one column, "" is how writers tell an empty text from a blank line.
    const bool is_empty_text = !dialect_.delimiter && dialect_.quoting && starts_with_quote_;
    if ((!is_blank(record_) || is_empty_text) && !is_hint) return std::move(record_);
  }
  return std::nullopt;
}

bool RecordReader::read_record() {
  record_ = {.line = lines_.number() + 1};
  record_.cells.reserve(usual_width_);
  complete_ = false;
  for (size_t bytes = 0; !complete_;) {
    const std::optional<std::string_view> line = lines_.next();
    if (!line) {
      require<DialectError>(lines_.number() < record_.line,
                            "{}:{}: a quote opens here and is never closed", lines_.path(),
                            record_.line);
      return false;
    }
    bytes += line->size();
    require<DialectError>(bytes <= kMaxLineBytes,
                          "{}:{}: a quote opens here and is not closed within the limit of {} MiB",
                          lines_.path(), record_.line, kMaxLineBytes >> 20);
    if (lines_.number() == record_.line) starts_with_quote_ = line->starts_with(dialect_.quote);
    dialect_.delimiter == ' ' ? split_at_spaces(*line) : parse(*line);
  }
  record_.last_line = lines_.number();
  usual_width_ = record_.cells.size();
  return true;
}

void RecordReader::parse(std::string_view line) {
  const std::string_view content = without_line_ending(line);
  for (size_t done = feed(content); done < content.size(); done += feed(content.substr(done))) {
    // libcsv stops at text after a closing quote, and at a quote inside a cell that has none
    // around it. The second is plain text (a 12" record) in a file that needs quoting anyway.
    const std::string_view before = content.substr(0, done);
    const std::string_view visible = before.substr(0, before.find_last_not_of(' ') + 1);
    const bool opens_cell = visible.empty() || visible.back() == dialect_.delimiter;
    const bool needs_quoting = dialect_.delimiter != '\t';
    require<DialectError>(content[done] == dialect_.quote && !opens_cell && needs_quoting,
                          "{}:{}: a quote is out of place in the row that begins here: a cell's "
                          "quotes must touch its delimiters, and those inside it be doubled",
                          lines_.path(), record_.line);
    record_.has_stray_quote = true;
    csv_set_opts(&parser_, CSV_REPALL_NL);
    done += feed({&dialect_.quote, 1});
    csv_set_opts(&parser_, kStrict);
  }
  // The last line may have no ending of its own.
  feed(content.size() < line.size() ? line.substr(content.size()) : "\n");
}

void RecordReader::split_at_spaces(std::string_view line) {
  const size_t width = dialect_.width > 0 ? dialect_.width : kMaxColumns + 1;
  for (line = trim(line); !line.empty(); line = trim_start(line)) {
    const bool is_last = record_.cells.size() + 1 == width;
    line.remove_prefix(
        record_.cells.emplace_back(is_last ? line : line.substr(0, line.find(' '))).size());
  }
  if (dialect_.width == 0) dialect_.width = record_.cells.size();
  complete_ = true;
}

size_t RecordReader::feed(std::string_view bytes) {
  const auto end_cell = [](void* text, size_t size, void* self) {
    std::vector<std::string>& cells = static_cast<RecordReader*>(self)->record_.cells;
    if (cells.size() <= kMaxColumns) cells.emplace_back(static_cast<char*>(text), size);
  };
  const auto end_record = [](int, void* self) {
    static_cast<RecordReader*>(self)->complete_ = true;
  };
  // The cell's buffer grows by a fixed step, which would make a long cell cost quadratic time.
  csv_set_blk_size(&parser_, std::max(csv_get_buffer_size(&parser_), bytes.size() + 1));
  const size_t done = csv_parse(&parser_, bytes.data(), bytes.size(), end_cell, end_record, this);
  if (done < bytes.size() && csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
  return done;
}

}  // namespace tapegrad::io
