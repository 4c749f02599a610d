#include "text_input.h"

#include <unistd.h>

#include <array>

#include "tapegrad/core/require.h"

namespace tapegrad::io {

TextInput::TextInput(const std::optional<std::filesystem::path>& path, std::string encoding)
    : name_(path.value_or("standard input")), encoding_(std::move(encoding)) {
  if (path) size_ = file_.emplace(*path).size();
  if (encoding_.empty()) return;
  iconv_t converter = ::iconv_open("UTF-8", encoding_.c_str());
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
        file_->read(bytes_read_, std::min<int64_t>(kBlockBytes, size_ - bytes_read_));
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
