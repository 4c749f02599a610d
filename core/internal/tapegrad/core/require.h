#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "tapegrad/core/device.h"
#include "tapegrad/core/dtype.h"
#include "tapegrad/core/error.h"
#include "tapegrad/core/shape.h"

template <>
struct fmt::formatter<tapegrad::Shape> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(const tapegrad::Shape& shape, format_context& context) const {
    return fmt::format_to(context.out(), "{}", tapegrad::to_string(shape));
  }
};

template <>
struct fmt::formatter<tapegrad::DType> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(tapegrad::DType dtype, format_context& context) const {
    return fmt::format_to(context.out(), "{}", tapegrad::to_string(dtype));
  }
};

template <>
struct fmt::formatter<tapegrad::Device> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(tapegrad::Device device, format_context& context) const {
    return fmt::format_to(context.out(), "{}", tapegrad::to_string(device));
  }
};

template <>
struct fmt::formatter<tapegrad::OptionName> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(tapegrad::OptionName option, format_context& context) const {
    return fmt::format_to(context.out(), "{}", tapegrad::to_string(option));
  }
};

template <>
struct fmt::formatter<std::filesystem::path> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(const std::filesystem::path& path, format_context& context) const {
    return fmt::format_to(context.out(), "{}", path.native());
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
