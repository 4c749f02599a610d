#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "json_syntax.h"
#include "table/row_source.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/lines.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

/// A file as a stream of bytes that knows its line. The JSON parser takes one value at a time from
/// it, and we take what lies between.
class Cursor {
 public:
  struct Iterator {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = char;

    char operator*() const { return cursor->rest_.front(); }
    Iterator& operator++() {
      cursor->rest_.remove_prefix(1);
      return *this;
    }
    /// An input iterator is only ever compared with the end.
    bool operator==(const Iterator&) const { return cursor->at_end(); }

    Cursor* cursor;
  };

  Cursor(const DataFile& file, const std::string& encoding) : lines_(file, encoding) {}

  /// Skips white space, and says whether anything follows.
  bool find_token() {
    while (!at_end()) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
      if (!rest_.empty()) return true;
    }
    return false;
  }
  bool sees(char token) { return find_token() && rest_.front() == token; }
  bool take(char token) {
    if (!sees(token)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  /// It is rows that have a limit, not lines: a whole array may be written on one.
  void begin_row() { row_ = {line(), rest_.size()}; }
  void end_row() { row_.reset(); }

  /// Keeps the text from the bracket that was just read on.
  void begin_value() {
    value_.clear();
    value_start_ = rest_.begin() - 1;
  }
  /// That text, up to the bracket that was just read.
  std::string value() const { return value_ + std::string(value_start_, rest_.begin()); }
  void end_value() { value_start_ = nullptr; }

  int64_t line() const { return lines_.number(); }
  const fs::path& path() const { return lines_.path(); }

 private:
  struct OpenRow {
    int64_t line;
    size_t bytes;
  };

  bool at_end() {
    if (!rest_.empty()) return false;
    if (row_) {
      require(row_->bytes < kMaxLineBytes,
              "{}:{}: the row that begins here is longer than the limit of {} MiB", path(),
              row_->line, kMaxLineBytes >> 20);
    }
    if (value_start_ != nullptr) value_.append(value_start_, rest_.begin());
    rest_ = lines_.next_part().value_or("");
    if (value_start_ != nullptr) value_start_ = rest_.begin();
    if (row_) row_->bytes += rest_.size();
    return rest_.empty();
  }

  LineReader lines_;
  std::string_view rest_;
  std::optional<OpenRow> row_;
  std::string value_;
  const char* value_start_ = nullptr;
};

struct Object {
  int64_t line = 0;
  std::vector<std::pair<std::string, std::optional<Cell>>> members;
};

/// Takes the members of one row from the parser's events, which keep a number's spelling. The
/// members of a row that is a list get no names.
class MemberCollector final : public nlohmann::json::json_sax_t {
 public:
  MemberCollector(Cursor& cursor, Object& object) : cursor_(cursor), object_(object) {}

  bool null() override {
    if (depth_ > 1) nest_cell();
    if (depth_ == 1) start_cell(std::nullopt);
    return true;
  }
  bool boolean(bool value) override { return set_text(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return set_text(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return set_text(std::to_string(value)); }
  bool number_float(number_float_t, const string_t& text) override {
    // The parser has put the locale's decimal mark in place of the point.
    std::string spelling = text;
    std::ranges::replace(spelling, ',', '.');
    return set_text(std::move(spelling));
  }
  bool string(string_t& text) override { return set_text(std::move(text), /*is_literal=*/false); }
  bool binary(binary_t&) override { return true; }

  bool start_object(size_t) override { return enter(Cell::Kind::kNested); }
  bool end_object() override { return leave(); }
  bool start_array(size_t) override { return enter(Cell::Kind::kList); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    if (depth_ == 1) key_ = name;
    return true;
  }

  bool parse_error(size_t, const std::string& token,
                   const nlohmann::json::exception& error) override {
    const bool is_nan = token.ends_with('N') || token.ends_with('I');
    fail(
        "{}:{}: the row that begins here is not valid JSON: {}", cursor_.path(), object_.line,
        is_nan
            ? R"(it has a NaN or Infinity; in pandas, use to_json(FILE, orient="records", lines=True))"
            : json_syntax_fault(error.what()));
  }

 private:
  Cell& cell() { return *object_.members.back().second; }

  void start_cell(std::optional<Cell> cell) {
    require(object_.members.size() < kMaxColumns,
            "{}:{}: the row has more keys than the limit of {}", cursor_.path(), object_.line,
            kMaxColumns);
    object_.members.emplace_back(std::move(key_), std::move(cell));
    key_.clear();
  }

  bool set_text(std::string text, bool is_literal = true) {
    if (depth_ == 1) {
      start_cell(Cell{.is_literal = is_literal, .text = std::move(text)});
    } else if (cell().kind == Cell::Kind::kList && items_ < kMaxListItems) {
      cell().items.push_back(std::move(text));
      cell().is_literal &= is_literal;
      ++items_;
    } else {
      nest_cell();
    }
    return true;
  }

  void nest_cell() {
    items_ -= cell().items.size();
    cell() = Cell{.kind = Cell::Kind::kNested};
  }

  bool enter(Cell::Kind kind) {
    if (depth_ == 1) {
      start_cell(Cell{.kind = kind, .is_literal = kind == Cell::Kind::kList});
      cursor_.begin_value();
    }
    if (depth_ > 1) nest_cell();
    require(++depth_ <= kDeepestJson, "{}:{}: JSON is nested more than {} levels deep",
            cursor_.path(), object_.line, kDeepestJson);
    return true;
  }

  bool leave() {
    if (--depth_ != 1) return true;
    if (cell().kind == Cell::Kind::kNested) cell().text = cursor_.value();
    cursor_.end_value();
    return true;
  }

  Cursor& cursor_;
  Object& object_;
  std::string key_;
  size_t depth_ = 0;
  size_t items_ = 0;
};

/// The rows of a file, whether they follow one another or lie in one array.
class ObjectReader {
 public:
  ObjectReader(const DataFile& file, const TableOptions& options)
      : cursor_(file, options.encoding),
        in_array_(cursor_.take('[')),
        names_(options.column_names),
        rows_left_(options.max_json_rows) {}

  std::optional<Object> next() {
    if (rows_left_-- <= 0 || !advance_to_row()) return std::nullopt;
    const bool is_list = in_array_ && cursor_.sees('[');
    expect(is_list || cursor_.sees('{'), "a row, which is an object such as {\"text\": \"...\"}");
    Object object{.line = cursor_.line()};
    object.members.reserve(usual_width_);
    MemberCollector collector(cursor_, object);
    const Cursor::Iterator bytes{&cursor_};
    cursor_.begin_row();
    nlohmann::json::sax_parse(bytes, bytes, &collector, nlohmann::json::input_format_t::json,
                              /*strict=*/false);
    cursor_.end_row();
    usual_width_ = object.members.size();
    if (is_list) name_members(object);
    require(is_list || names_.empty(),
            "{}: {} is for a file without a header; these rows name their own", cursor_.path(),
            "column_names"_option);
    return object;
  }

 private:
  void name_members(Object& list) const {
    static const std::vector<std::string> usual{"text", "label"};
    const std::vector<std::string>& names = names_.empty() ? usual : names_;
    require(list.members.size() == names.size(),
            "{}:{}: the row is a list of {} items; name each in {}", cursor_.path(), list.line,
            list.members.size(), "column_names"_option);
    for (size_t i = 0; i < names.size(); ++i) list.members[i].first = names[i];
  }

  bool advance_to_row() {
    if (!in_array_) return cursor_.find_token();
    if (cursor_.take(']')) {
      expect(!cursor_.find_token(), "nothing more after the array");
      in_array_ = false;
      return false;
    }
    if (!std::exchange(at_first_row_, false)) expect(cursor_.take(','), "',' or ']'");
    return true;
  }

  void expect(bool condition, std::string_view what) const {
    require(condition, "{}:{}: expected {}", cursor_.path(), cursor_.line(), what);
  }

  Cursor cursor_;
  bool in_array_;
  std::vector<std::string> names_;
  int64_t rows_left_;
  size_t usual_width_ = 0;
  bool at_first_row_ = true;
};

class JsonSource final : public RowSource {
 public:
  JsonSource(const DataFile& file, const TableOptions& options)
      : path_(file.name()), objects_(file, options) {
    std::vector<int64_t> last_row_of_column;
    ObjectReader survey(file, options);
    for (int64_t row = 0; const std::optional<Object> object = survey.next(); size_hint = ++row) {
      for (const auto& [key, cell] : object->members) {
        const auto [entry, is_new] = positions_.try_emplace(key, columns.size());
        if (is_new) columns.push_back(key);
        require(columns.size() <= kMaxColumns, "{}:{}: the rows have more than {} different keys",
                path_, object->line, kMaxColumns);
        last_row_of_column.resize(columns.size(), -1);
        require(std::exchange(last_row_of_column[entry->second], row) != row,
                "{}:{}: the key \"{}\" appears twice", path_, object->line, key);
      }
    }
  }

  std::optional<Row> next() override {
    std::optional<Object> object = objects_.next();
    if (!object) return std::nullopt;
    Row row{.line = object->line};
    row.cells.reserve(object->members.size());
    for (auto& [key, cell] : object->members) {
      const auto position = positions_.find(key);
      require<IoError>(position != positions_.end(), "{} changed while it was read", path_);
      if (!cell) continue;
      cell->column = position->second;
      row.cells.push_back(*std::move(cell));
    }
    std::ranges::sort(row.cells, {}, &Cell::column);
    return row;
  }

 private:
  fs::path path_;
  ObjectReader objects_;
  std::unordered_map<std::string, size_t> positions_;
};

}  // namespace

std::unique_ptr<RowSource> open_json(const DataFile& file, const TableOptions& options) {
  return std::make_unique<JsonSource>(file, options);
}

}  // namespace tapegrad::io
