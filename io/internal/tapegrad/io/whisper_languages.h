#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tapegrad::io {

/// The code of a language that Whisper's authors list, from that code or an English name.
std::optional<std::string> whisper_language_code(std::string_view name);

}  // namespace tapegrad::io
