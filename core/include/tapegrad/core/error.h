#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace tapegrad {

/// `text` without what a terminal would obey. Control characters, other than tabs and line feeds,
/// become such as `\u001b`, so JSON keeps its meaning. Bytes that are not UTF-8 become such as
/// `\x9b`.
std::string escape_controls(std::string_view text);

/// An option's name in a message. "seed"_option prints as the caller spells it: --seed in a program
/// that has called spell_options_as_flags, and seed in Python and C++.
struct OptionName {
  std::string_view name;
};
constexpr OptionName operator""_option(const char* name, size_t length) { return {{name, length}}; }
std::string to_string(OptionName option);
void spell_options_as_flags();

/// The base of everything the library throws. A message names the thing, the value and the way out.
class Error : public std::runtime_error {
 public:
  explicit Error(std::string_view message) : std::runtime_error(escape_controls(message)) {}
};

/// An argument, or the content of a file, is not acceptable.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// An axis, index or id is out of range.
class IndexError : public Error {
 public:
  using Error::Error;
};

/// The operating system or a server refused to read or write.
class IoError : public Error {
 public:
  using Error::Error;
};

/// A file, folder or hub model does not exist.
class FileNotFoundError : public IoError {
 public:
  using IoError::IoError;
};

class OutOfMemoryError : public Error {
 public:
  using Error::Error;
};

}  // namespace tapegrad
