#pragma once

#include <string_view>

namespace tapegrad::io {

constexpr size_t kDeepestJson = 100;

/// The cause in a message of the JSON parser, without its error code and position, and without its
/// echo of the input, which may be huge and need not be UTF-8.
inline std::string_view json_syntax_fault(std::string_view message) {
  message = message.substr(0, message.find("; last read"));
  for (const std::string_view lead : {"] ", " - "}) {
    const size_t position = message.find(lead);
    if (position != std::string_view::npos) message.remove_prefix(position + lead.size());
  }
  return message.substr(0, message.find(" parsing '"));
}

}  // namespace tapegrad::io
