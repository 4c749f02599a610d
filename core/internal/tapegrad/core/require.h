#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <utility>

#include "tapegrad/core/dtype.h"
#include "tapegrad/core/error.h"
#include "tapegrad/core/shape.h"

template <>
struct fmt::formatter<tapegrad::Shape> : formatter<string_view> {
  auto format(const tapegrad::Shape& shape, format_context& context) const {
    return formatter<string_view>::format(tapegrad::to_string(shape), context);
  }
};

template <>
struct fmt::formatter<tapegrad::DType> : formatter<string_view> {
  auto format(tapegrad::DType dtype, format_context& context) const {
    return formatter<string_view>::format(tapegrad::to_string(dtype), context);
  }
};

template <>
struct fmt::formatter<std::filesystem::path> : formatter<string_view> {
  auto format(const std::filesystem::path& path, format_context& context) const {
    return formatter<string_view>::format(path.native(), context);
  }
};

namespace tapegrad {

/// Throws an error of type `Kind` with a formatted message.
template <class Kind = ValueError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Kind(fmt::format(message, std::forward<Args>(args)...));
}

/// Fails unless `condition` holds. The message is formatted only then.
template <class Kind = ValueError, class... Args>
void require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) fail<Kind>(message, std::forward<Args>(args)...);
}

}  // namespace tapegrad
