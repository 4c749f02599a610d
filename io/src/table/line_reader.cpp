#include "table/line_reader.h"

#include <algorithm>
#include <utility>

#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {

std::optional<std::string_view> LineReader::next() {
  const size_t end = find_line_end();
  if (end == consumed_) return std::nullopt;
  std::string_view line = std::string_view(buffer_).substr(consumed_, end - consumed_);
  consumed_ = end;
  ++number_;

  // UTF-16 without a byte order mark can pass for UTF-8, but for its NULs.
  const bool is_utf8 = is_valid_utf8(line);
  require(is_utf8 && line.find('\0') == std::string_view::npos,
          "{}:{}: not UTF-8 text{}; save the file as UTF-8", path(), number_,
          is_utf8 ? ", for it holds a NUL byte" : "");
  // Not only on the first line: files that were joined end to end keep their marks.
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  while (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  return line;
}

size_t LineReader::find_line_end() {
  const auto is_break = [](char byte) { return byte == '\n' || byte == '\r'; };
  for (;;) {
    const std::string_view rest = std::string_view(buffer_).substr(consumed_);
    const size_t length = std::ranges::find_if(rest, is_break) - rest.begin();
    // One byte past the break has to be in hand, to tell CR from CRLF.
    if (length + 1 >= rest.size() && read_more()) continue;
    const size_t ending = rest.substr(length).starts_with("\r\n") ? 2 : 1;
    return consumed_ + std::min(length + ending, rest.size());
  }
}

bool LineReader::read_more() {
  constexpr int64_t kBlockBytes = 1 << 16;
  // The buffer doubles for a long line, so that searching it again costs linear time in all.
  const int64_t pending = static_cast<int64_t>(buffer_.size() - consumed_);
  const int64_t count = std::min(std::max(kBlockBytes, pending), size_ - bytes_read_);
  if (count == 0) return false;
  buffer_.erase(0, std::exchange(consumed_, 0));
  buffer_ += file_.read(bytes_read_, count);
  bytes_read_ += count;
  return true;
}

std::string_view without_line_ending(std::string_view line) {
  return line.substr(0, line.find_last_not_of("\r\n") + 1);
}

}  // namespace tapegrad::io
