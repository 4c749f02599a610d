#include "text_input.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "file.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

/// iconv's name for an encoding that Python spells otherwise.
std::string iconv_name(const std::string& encoding) {
  static const std::map<std::string, std::string> others{{"utf8sig", "utf-8"},
                                                         {"macroman", "macintosh"}};
  std::string name = lower_case(to_valid_utf8(encoding));
  std::string bare = name;
  std::erase_if(bare, [](char byte) { return byte == '-' || byte == '_'; });
  if (others.contains(bare)) return others.at(bare);
  if (bare.starts_with("latin") || bare.starts_with("utf")) return bare;
  std::ranges::replace(name, '_', '-');
  return name;
}

}  // namespace

TextInput::TextInput(std::optional<DataFile> file, std::string encoding)
    : name_(file ? file->name() : "standard input"),
      encoding_(std::move(encoding)),
      file_(std::move(file)),
      size_(file_ ? file_->content().size() : 0) {
  if (encoding_.empty()) return;
  iconv_t converter = ::iconv_open("UTF-8", iconv_name(encoding_).c_str());
  require(reinterpret_cast<intptr_t>(converter) != -1,
          "{}: the encoding \"{}\" is not known; `iconv --list` has the names, such as utf-16, "
          "cp1252 and latin1",
          name_, encoding_);
  converter_.reset(converter);
}

bool TextInput::append_to(std::string& text) {
  const size_t size_before = text.size();
  while (!ended_ && text.size() == size_before) {
    const std::string block = read_block();
    ended_ = block.empty();
    (converter_ ? unconverted_ : text) += block;
    if (converter_) convert(text);
  }
  return text.size() > size_before;
}

std::string TextInput::read_block() {
  if (file_) {
    std::string block =
        file_->content().read(bytes_read_, std::min<int64_t>(kBlockBytes, size_ - bytes_read_));
    bytes_read_ += std::ssize(block);
    return block;
  }
  // Not through stdio, which would wait until the block is full.
  std::array<char, kBlockBytes> block;
  const ssize_t count = TEMP_FAILURE_RETRY(::read(STDIN_FILENO, block.data(), block.size()));
  if (count < 0) fail_on(name_, "read", {errno, std::generic_category()});
  return {block.data(), static_cast<size_t>(count)};
}

void TextInput::convert(std::string& text) {
  char* input = unconverted_.data();
  size_t input_left = unconverted_.size();
  int error = 0;
  do {
    std::array<char, kBlockBytes> block;
    char* output = block.data();
    size_t room = block.size();
    // No input, at the end, asks for a letter that was held back in case an accent followed.
    const size_t result =
        ::iconv(converter_.get(), ended_ ? nullptr : &input, &input_left, &output, &room);
    error = result == static_cast<size_t>(-1) ? errno : 0;
    text.append(block.data(), output);
  } while (error == E2BIG);
  unconverted_.erase(0, unconverted_.size() - input_left);

  if (error == EILSEQ || (ended_ && !unconverted_.empty())) {
    text += '\xFF';
    ended_ = true;
  }
}

}  // namespace tapegrad::io
