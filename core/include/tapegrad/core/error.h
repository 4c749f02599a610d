#pragma once

#include <stdexcept>

namespace tapegrad {

/// The base of everything the library throws. A message names the thing, the value and the way out.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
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
