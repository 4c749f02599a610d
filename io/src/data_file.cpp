#include "tapegrad/io/data_file.h"

#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <regex>

#include "archive.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const fs::path& name) {
  return fold_case(to_valid_utf8(name.extension().native()));
}

std::shared_ptr<const File> unnamed_file(const fs::path& original) {
  std::error_code error;
  const fs::path folder = fs::temp_directory_path(error);
  if (error) fail_on("$TMPDIR", "open", error);
  return std::make_shared<File>(folder, O_TMPFILE | O_RDWR,
                                fmt::format("a copy of {} in {}", original, folder));
}

/// Takes over the descriptor. zlib passes through what is not gzip.
std::shared_ptr<const File> inflated_copy(int descriptor, const fs::path& name) {
  if (descriptor < 0) fail_on(name, "open", {errno, std::generic_category()});
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> input(gzdopen(descriptor, "rb"), gzclose);
  if (!input) throw std::bad_alloc();
  auto copy = unnamed_file(name);
  std::array<char, 1 << 16> block;
  int64_t size = 0;
  for (int count = 0; (count = gzread(input.get(), block.data(), block.size())) > 0; size += count)
    copy->write(size, std::string_view(block.data(), count));

  int status = Z_OK;
  gzerror(input.get(), &status);
  if (status == Z_ERRNO) fail_on(name, "read", {errno, std::generic_category()});
  require(status == Z_OK, "{}: the gzip file is damaged or cut short", name);
  return copy;
}

void refuse_other_formats(const fs::path& name, std::string_view start) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kSignatures{{
      {"PAR1\x15", "a Parquet file, which only the Python package reads; or save it as CSV"},
      {"ARROW1", "an Arrow file; load it in Python and pass the table, or save it as CSV"},
      {"\xFF\xFF\xFF\xFF", "an Arrow stream; load it in Python and pass the table"},
      {"\xD0\xCF\x11\xE0", "an old or encrypted Excel file; save it as .xlsx or CSV"},
      {"BZh91AY", "compressed with bzip2; unpack it, or pipe it in"},
      {"\xFD\x37zXZ", "compressed with xz; unpack it, or pipe it in"},
      {"\x28\xB5\x2F\xFD", "compressed with zstd; unpack it, or pipe it in"},
  }};
  for (const auto& [signature, what] : kSignatures)
    require(!start.starts_with(signature), "{} is {}", name, what);
}

bool is_json(const std::string& extension, const std::string& start) {
  if (extension == ".json" || extension == ".jsonl" || extension == ".ndjson") return true;
  static const std::regex opening("(\xEF\xBB\xBF)?[\\s\\[]*\\{\\s*\"[^\"]*\"\\s*:");
  return extension != ".csv" && extension != ".tsv" &&
         std::regex_search(start, opening, std::regex_constants::match_continuous);
}

}  // namespace

DataFile::DataFile(const fs::path& path)
    : name_(path == "-" ? "standard input" : path), extension_(extension_of(path)) {
  if (std::error_code shows_on_opening; path == "-" || is_fifo(path, shows_on_opening)) {
    content_ = inflated_copy(
        path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC), name_);
  } else {
    content_ = std::make_shared<File>(path);
    if (first_bytes().starts_with("\x1F\x8B"))
      content_ = inflated_copy(content_->duplicate(), name_);
  }
  if (extension_ == ".gz" || extension_ == ".zip") extension_ = extension_of(path.stem());
  if (first_bytes().starts_with("PK\x03\x04")) open_archive();
  if (format_ == Format::kWorkbook) return;
  refuse_other_formats(name_, first_bytes());
  if (is_json(extension_, first_bytes())) format_ = Format::kJson;
}

DataFile DataFile::from_rows(const std::string& name, std::string_view json_lines) {
  DataFile rows;
  rows.name_ = name;
  rows.format_ = Format::kJson;
  rows.is_from_memory_ = true;
  rows.content_ = unnamed_file(name);
  rows.content_->write(0, json_lines);
  return rows;
}

std::string DataFile::first_bytes() const {
  return content_->read(0, std::min<int64_t>(content_->size(), 256));
}

void DataFile::open_archive() {
  const Archive archive(*content_, name_);
  std::vector<std::string> members = archive.members();
  if (std::ranges::count(members, kWorkbookMember) > 0) {
    format_ = Format::kWorkbook;
    return;
  }
  require(std::ranges::count(members, "content.xml") == 0,
          "{} is an OpenDocument file; save it as .xlsx or CSV", name_);
  std::erase_if(members, [](const std::string& member) {
    return member.ends_with('/') || member.starts_with("__MACOSX/");
  });
  require(members.size() == 1, "{} is a zip of {} files; unpack it, and name one of them", name_,
          members.size());

  auto copy = unnamed_file(name_);
  int64_t size = 0;
  archive.read(members[0], [&](std::string_view bytes) {
    copy->write(std::exchange(size, size + std::ssize(bytes)), bytes);
  });
  content_ = std::move(copy);
  extension_ = extension_of(members[0]);
}

}  // namespace tapegrad::io
