#pragma once

#include <string_view>
#include <vector>

namespace tapegrad::io {

/// BertPreTokenizer: white space separates words, and each punctuation mark is a word by itself.
std::vector<std::string_view> split_into_words(std::string_view text);

}  // namespace tapegrad::io
