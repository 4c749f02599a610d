#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace tapegrad {

/// A user's name for a cell of a table: with tabs, line breaks and the like escaped.
inline std::string printable(std::string_view name) {
  const std::string quoted = fmt::format("{:?}", name);
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace tapegrad
