#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tapegrad {

/// A block of memory. It belongs to no view: every tensor on it shares it, and the last one frees
/// it.
class Storage {
 public:
  /// The bytes are not initialised.
  explicit Storage(int64_t bytes);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  int64_t bytes() const { return bytes_; }
  const std::byte* data() const { return data_; }

  /// The only way to write, so no write escapes the version count.
  std::byte* mutable_data() {
    version_.fetch_add(1, std::memory_order_relaxed);
    return data_;
  }

  uint64_t version() const { return version_.load(std::memory_order_relaxed); }

 private:
  std::byte* data_;
  int64_t bytes_;
  std::atomic<uint64_t> version_ = 0;
};

}  // namespace tapegrad
