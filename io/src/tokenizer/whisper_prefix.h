#pragma once

#include <string>
#include <vector>

#include "tokenizer/setting.h"

namespace tapegrad::io {

constexpr const char* kEndOfText = "<|endoftext|>";

/// The tokens before a text: the start, then the language, the task and the choice of timestamps
/// that tokenizer_config.json names.
std::vector<std::string> whisper_prefix(const Setting& config);

}  // namespace tapegrad::io
