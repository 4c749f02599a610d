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

  Cursor(const fs::path& path, const std::string& encoding) : lines_(path, encoding) {}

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
    rest_ = lines_.next_part().value_or("");
    if (row_) row_->bytes += rest_.size();
    return rest_.empty();
  }

  LineReader lines_;
  std::string_view rest_;
  std::optional<OpenRow> row_;
};

struct Object {
  int64_t line = 0;
  std::vector<std::pair<std::string, std::optional<Cell>>> members;
};

/// Takes the members of one object from the parser's events, which keep a number's spelling.
class MemberCollector final : public nlohmann::json::json_sax_t {
 public:
  MemberCollector(const fs::path& path, Object& object) : path_(path), object_(object) {}

  bool null() override {
    if (depth_ > 1) give_up_cell();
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
  bool string(string_t& text) override { return set_text(std::move(text)); }
  bool binary(binary_t&) override { return true; }

  bool start_object(size_t) override { return enter(Cell::Kind::kNested); }
  bool end_object() override { return leave(); }
  bool start_array(size_t) override { return enter(Cell::Kind::kList); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    if (depth_ > 1) return true;
    require(object_.members.size() < kMaxColumns,
            "{}:{}: the row has more keys than the limit of {}", path_, object_.line, kMaxColumns);
    object_.members.emplace_back(name, std::nullopt);
    return true;
  }

  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) override {
    fail("{}:{}: the row that begins here is not valid JSON: {}", path_, object_.line,
         json_syntax_fault(error.what()));
  }

 private:
  std::optional<Cell>& cell() { return object_.members.back().second; }

  bool set_text(std::string text) {
    if (depth_ == 1) {
      cell() = Cell{.text = std::move(text)};
    } else if (cell()->kind == Cell::Kind::kList && items_ < kMaxListItems) {
      cell()->items.push_back(std::move(text));
      ++items_;
    } else {
      give_up_cell();
    }
    return true;
  }

  /// Not an error yet, since the column may never be used.
  void give_up_cell() {
    items_ -= cell()->items.size();
    cell() = Cell{.kind = Cell::Kind::kNested};
  }

  bool enter(Cell::Kind kind) {
    if (depth_ == 1) cell() = Cell{.kind = kind};
    if (depth_ > 1) give_up_cell();
    require(++depth_ <= kDeepestJson, "{}:{}: JSON is nested more than {} levels deep", path_,
            object_.line, kDeepestJson);
    return true;
  }

  bool leave() {
    --depth_;
    return true;
  }

  const fs::path& path_;
  Object& object_;
  size_t depth_ = 0;
  size_t items_ = 0;
};

/// The objects of a file, whether they follow one another or lie in one array.
class ObjectReader {
 public:
  ObjectReader(const fs::path& path, const std::string& encoding)
      : cursor_(path, encoding), in_array_(cursor_.take('[')) {}

  std::optional<Object> next() {
    if (!advance_to_row()) return std::nullopt;
    expect(cursor_.sees('{'), "a row, which is an object such as {\"text\": \"...\"}");
    Object object{.line = cursor_.line()};
    MemberCollector collector(cursor_.path(), object);
    const Cursor::Iterator bytes{&cursor_};
    cursor_.begin_row();
    nlohmann::json::sax_parse(bytes, bytes, &collector, nlohmann::json::input_format_t::json,
                              /*strict=*/false);
    cursor_.end_row();
    return object;
  }

 private:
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
  bool at_first_row_ = true;
};

class JsonSource final : public RowSource {
 public:
  JsonSource(const fs::path& path, const std::string& encoding)
      : path_(path), objects_(path, encoding) {
    std::vector<int64_t> last_row_of_column;
    ObjectReader survey(path, encoding);
    for (int64_t row = 0; const std::optional<Object> object = survey.next(); ++row) {
      for (const auto& [key, cell] : object->members) {
        const auto [entry, is_new] = positions_.try_emplace(key, columns_.size());
        if (is_new) columns_.push_back(key);
        require(columns_.size() <= kMaxColumns, "{}:{}: the rows have more than {} different keys",
                path, object->line, kMaxColumns);
        last_row_of_column.resize(columns_.size(), -1);
        require(std::exchange(last_row_of_column[entry->second], row) != row,
                "{}:{}: the key \"{}\" appears twice", path, object->line, key);
      }
    }
  }

  const std::vector<std::string>& columns() const override { return columns_; }

  std::optional<Row> next() override {
    std::optional<Object> object = objects_.next();
    if (!object) return std::nullopt;
    Row row{.line = object->line};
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
  std::vector<std::string> columns_;
  std::unordered_map<std::string, size_t> positions_;
};

}  // namespace

std::unique_ptr<RowSource> open_json(const fs::path& path, const std::string& encoding) {
  return std::make_unique<JsonSource>(path, encoding);
}

}  // namespace tapegrad::io
