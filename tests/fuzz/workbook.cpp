#include <zip.h>

#include <utility>

#include "fuzzer.h"
#include "tapegrad/io/table.h"
#include "tapegrad/io/text.h"

namespace tapegrad::fuzz {
namespace {

/// Checksums would stop nearly every changed byte of a zip, so the input is zipped here.
std::filesystem::path zip_parts(std::string_view input) {
  std::filesystem::path file = folder() / "book.xlsx";
  zip_t* zip = zip_open(file.c_str(), ZIP_CREATE, nullptr);
  for (const char* name :
       {"xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/strings.xml", "xl/sheet.xml"}) {
    const std::string_view part = take_part(input);
    const zip_int64_t index =
        zip_file_add(zip, name, zip_source_buffer(zip, part.data(), part.size(), 0), 0);
    zip_set_file_compression(zip, index, ZIP_CM_STORE, 0);
  }
  check(zip_close(zip) == 0, "the workbook can be written");
  return file;
}

}  // namespace

/// The input is a workbook's four XML files; or if it does not start as XML, a whole gzip or zip.
void workbook(std::string_view input) {
  const std::filesystem::path file =
      input.starts_with('<') ? zip_parts(input) : write("packed", input);
  accepts([&] {
    io::TableReader table(file);
    int64_t line = 0;
    while (const std::optional<io::Row> row = table.next()) {
      check(std::exchange(line, row->line) <= row->line, "rows come in order");
      for (const io::Cell& cell : row->cells)
        check(cell.column < table.columns().size() && io::is_valid_utf8(cell.text),
              "a cell has a column, and is UTF-8");
    }
  });
}

}  // namespace tapegrad::fuzz
