#include "tapegrad/io/lines.h"

#include <cstring>
#include <utility>

#include "code_points.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"
#include "text_input.h"

namespace tapegrad::io {
namespace {

/// `text` without its last character, whose end may not have been read yet.
std::string_view without_last_character(std::string_view text) {
  size_t end = text.size() - 1;
  while (text.size() - end < 4 && is_continuation_byte(text[end])) --end;
  return text.substr(0, end);
}

}  // namespace

LineReader::LineReader(std::unique_ptr<TextInput> input) : input_(std::move(input)) {}

LineReader::LineReader(const DataFile& file, const std::string& encoding)
    : LineReader(std::make_unique<TextInput>(file, encoding)) {}

LineReader LineReader::standard_input(const std::string& encoding) {
  return LineReader(std::make_unique<TextInput>(std::nullopt, encoding));
}

LineReader::~LineReader() = default;
LineReader::LineReader(LineReader&&) noexcept = default;
LineReader& LineReader::operator=(LineReader&&) noexcept = default;

const std::filesystem::path& LineReader::path() const { return input_->name(); }

std::optional<std::string_view> LineReader::next() {
  std::optional<std::string_view> part = next_part();
  if (!part || !inside_line_) return part;
  long_line_ = *part;
  while (inside_line_ && (part = next_part())) {
    require(long_line_.size() + part->size() <= kMaxLineBytes,
            "{}:{}: the line is longer than the limit of {} MiB", path(), number_,
            kMaxLineBytes >> 20);
    long_line_ += *part;
  }
  return long_line_;
}

std::optional<std::string_view> LineReader::next_part() {
  std::string_view part = take_part();
  if (std::exchange(after_carriage_return_, false) && part == "\n") part = take_part();
  // Not only on the first line: files that were joined end to end keep their marks.
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  while (!inside_line_ && part.starts_with(kByteOrderMark)) {
    part.remove_prefix(kByteOrderMark.size());
    if (part.empty()) part = take_part();
  }
  if (part.empty()) return std::nullopt;

  if (!inside_line_) ++number_;
  after_carriage_return_ = part.ends_with('\r');
  inside_line_ = !after_carriage_return_ && !part.ends_with('\n');

  // UTF-16 without a byte order mark can pass for UTF-8, but for its NULs.
  const bool holds_nul = part.ends_with('\0');
  if (holds_nul || !is_valid_utf8(part)) {
    fail(
        "{}:{}: not {} text{}; save it as UTF-8, or name its encoding with the option {}, such as "
        "cp1252 or utf-16",
        path(), number_, input_->encoding().empty() ? "UTF-8" : input_->encoding(),
        holds_nul ? ", for it holds a NUL" : "", "encoding"_option);
  }
  return part;
}

/// Through the next line break or NUL, or about a block if there is none. Empty at the end.
std::string_view LineReader::take_part() {
  for (;;) {
    const std::string_view rest = std::string_view(buffer_).substr(consumed_);
    const size_t length = std::strcspn(buffer_.c_str() + consumed_, "\r\n");
    const std::string_view from_break = rest.substr(length);
    const bool is_long = from_break.empty() && rest.size() >= TextInput::kBlockBytes;
    // Only a file can be asked, without waiting, whether a LF follows a CR.
    const bool needs_more = from_break.empty() || (from_break == "\r" && input_->is_file());
    if (!is_long && needs_more && read_more()) continue;

    const std::string_view part =
        is_long ? without_last_character(rest)
                : rest.substr(0, length + (from_break.starts_with("\r\n") ? 2 : 1));
    consumed_ += part.size();
    return part;
  }
}

/// Leaves the buffer as it is at the end of the input, so that views of it hold.
bool LineReader::read_more() {
  if (!input_->append_to(buffer_)) return false;
  buffer_.erase(0, std::exchange(consumed_, 0));
  return true;
}

std::string_view without_line_ending(std::string_view line) {
  return line.substr(0, line.find_last_not_of("\r\n") + 1);
}

}  // namespace tapegrad::io
