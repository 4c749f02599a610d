#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>

#include "file.h"
#include "tapegrad/core/error.h"

namespace tapegrad::io {

/// Reads a file for a C library's callbacks, through which no exception may pass.
class ByteCursor {
 public:
  explicit ByteCursor(const File& file) : file_(file), size_(file.size()) {}

  int64_t position() const { return position_; }
  int64_t remaining() const { return std::max<int64_t>(size_ - position_, 0); }
  void seek(int64_t position) { position_ = position; }

  /// Returns how many bytes there were. A failure looks like the end, until `rethrow_failure`.
  int64_t read(void* destination, int64_t bytes) {
    bytes = std::clamp<int64_t>(bytes, 0, remaining());
    try {
      file_.read(position_, {static_cast<std::byte*>(destination), static_cast<size_t>(bytes)});
    } catch (const IoError&) {
      failure_ = std::current_exception();
      return 0;
    }
    position_ += bytes;
    return bytes;
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  const File& file_;
  int64_t size_;
  int64_t position_ = 0;
  std::exception_ptr failure_;
};

}  // namespace tapegrad::io
