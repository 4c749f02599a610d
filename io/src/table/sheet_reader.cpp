#include "table/sheet_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "archive.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/table.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

using Node = pugi::xml_node;

constexpr size_t kMaxXmlBytes = size_t{512} << 20;
constexpr int64_t kMaxSheetRows = 1 << 20;

/// Some writers give every name a prefix, such as "x:row".
bool is_named(const auto& item, std::string_view name) {
  const std::string_view whole = item.name();
  return whole.substr(whole.find(':') + 1) == name;
}

Node child_of(Node parent, std::string_view name) {
  return parent.find_child([&](Node child) { return is_named(child, name); });
}

void load(const Archive& archive, const std::string& member, const std::filesystem::path& path,
          pugi::xml_document& document) {
  std::string xml;
  archive.read(member, [&](std::string_view bytes) {
    require(xml.size() < kMaxXmlBytes, "{} unpacks to over {} MiB; save it as CSV", path,
            kMaxXmlBytes >> 20);
    xml += bytes;
  });
  const auto result = document.load_buffer(xml.data(), xml.size(),
                                           pugi::parse_default | pugi::parse_ws_pcdata_single);
  require(result, "{}: {:?} is damaged: {}", path, member, result.description());
}

/// Excel writes what XML cannot hold as, for example, _x000D_.
std::string unescaped(std::string_view text) {
  constexpr size_t kLength = 7;
  std::string plain;
  for (size_t start = 0; (start = text.find("_x")) != std::string_view::npos;) {
    const std::string_view code = text.substr(start, kLength);
    uint16_t value = 0;
    const bool is_escape = code.size() == kLength && code.back() == '_' &&
                           std::from_chars(&code[2], &code.back(), value, 16).ptr == &code.back();
    plain += text.substr(0, is_escape ? start : start + 2);
    if (is_escape) append_utf8(plain, value);
    text.remove_prefix(start + (is_escape ? kLength : 2));
  }
  return to_valid_utf8(plain += text);
}

/// A plain text, or the runs of a formatted one.
std::string string_in(Node item) {
  std::string text = child_of(item, "t").text().get();
  for (const Node run : item) {
    if (is_named(run, "r")) text += child_of(run, "t").text().get();
  }
  return unescaped(text);
}

/// 27 for "AB5". It stops counting once it is past the limit.
size_t column_in(std::string_view reference) {
  size_t column = 0;
  for (const char letter : reference) {
    if (letter < 'A' || letter > 'Z' || column > kMaxColumns) break;
    column = column * 26 + (letter - 'A' + 1);
  }
  return column - 1;
}

Node choose_sheet(Node sheets, const std::string& name, const std::filesystem::path& path) {
  std::vector<std::string> names;
  for (const Node sheet : sheets) {
    names.emplace_back(sheet.attribute("name").value());
    const std::string_view state = sheet.attribute("state").as_string("visible");
    if (name.empty() ? state == "visible" : names.back() == name) return sheet;
  }
  fail("{} has no sheet {:?}; its sheets are {:?}", path, name, fmt::join(names, ", "));
}

std::string member_of(Node link) {
  const std::string target = link.attribute("Target").value();
  return target.starts_with('/') ? target.substr(1) : "xl/" + target;
}

}  // namespace

SheetReader::SheetReader(const DataFile& file, const std::string& name) : path_(file.name()) {
  const Archive archive(file.content(), path_);
  pugi::xml_document book;
  pugi::xml_document links;
  load(archive, kWorkbookMember, path_, book);
  load(archive, "xl/_rels/workbook.xml.rels", path_, links);
  const Node sheet = choose_sheet(child_of(book.document_element(), "sheets"), name, path_);
  name_ = to_valid_utf8(sheet.attribute("name").value());
  const std::string_view id =
      sheet.find_attribute([](pugi::xml_attribute one) { return is_named(one, "id"); }).value();

  const Node all = links.document_element();
  const Node strings = all.find_child([](Node link) {
    return std::string_view(link.attribute("Type").value()).ends_with("/sharedStrings");
  });
  if (!strings.empty()) {
    load(archive, member_of(strings), path_, sheet_);
    for (const Node item : sheet_.document_element()) shared_strings_.push_back(string_in(item));
  }
  load(archive,
       member_of(all.find_child([&](Node link) { return id == link.attribute("Id").value(); })),
       path_, sheet_);

  for (rewind_to(1); !row_.empty();) width_ = std::max(width_, read_row().cells.size());
  rewind_to(1);
}

void SheetReader::rewind_to(int64_t line) {
  row_ = child_of(sheet_.document_element(), "sheetData").first_child();
  line_ = 0;
  first_line_ = line;
}

std::optional<Record> SheetReader::next() {
  while (!row_.empty()) {
    Record record = read_row();
    if (record.cells.empty() || record.line < first_line_) continue;
    record.cells.resize(width_);
    return record;
  }
  return std::nullopt;
}

/// Up to its last cell that is not blank.
Record SheetReader::read_row() {
  const Node row = std::exchange(row_, row_.next_sibling());
  line_ = std::max<int64_t>(row.attribute("r").as_int(), line_ + 1);
  require(line_ <= kMaxSheetRows, "{}: there are more rows than a sheet can have", path_);
  Record record{.line = line_, .last_line = line_};
  size_t next_column = 0;
  size_t bytes = 0;
  for (const Node cell : row) {
    const pugi::xml_attribute reference = cell.attribute("r");
    const size_t column = reference.empty() ? next_column : column_in(reference.value());
    next_column = column + 1;
    std::string text = text_of(cell);
    if (trim(text).empty()) continue;
    bytes += text.size();
    require(column < kMaxColumns && bytes <= kMaxLineBytes,
            "{}:{}: the row is over the limit of {} cells or {} MiB", path_, line_, kMaxColumns,
            kMaxLineBytes >> 20);
    record.cells.resize(std::max(record.cells.size(), next_column));
    record.cells[column] = std::move(text);
  }
  return record;
}

std::string SheetReader::text_of(Node cell) const {
  const std::string_view type = cell.attribute("t").as_string("n");
  const pugi::xml_text value = child_of(cell, "v").text();
  if (type == "inlineStr") return string_in(child_of(cell, "is"));
  if (value.empty()) return "";
  if (type == "b") return value.as_bool() ? "TRUE" : "FALSE";
  if (type == "s") {
    require(value.as_uint() < shared_strings_.size(), "{}:{}: a cell's text is missing", path_,
            line_);
    return shared_strings_[value.as_uint()];
  }
  // Excel stores 1.1 as 1.1000000000000001, and shows 15 digits.
  const bool is_fraction =
      type == "n" && std::string_view(value.get()).find('.') != std::string_view::npos;
  return is_fraction ? fmt::format("{:.15g}", value.as_double()) : unescaped(value.get());
}

}  // namespace tapegrad::io
