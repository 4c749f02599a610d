#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string_view>

#include "tapegrad/core/device.h"

namespace tapegrad {

/// A block of memory. It belongs to no view: every tensor on it shares it, and the last one frees
/// it.
class Storage {
 public:
  enum class Home { kArena, kHeap, kFile, kGpu };

  /// The bytes are not initialised.
  explicit Storage(int64_t bytes, Device device = {});
  /// A copy of some bytes of a storage that is on another device.
  Storage(const Storage& source, int64_t first, int64_t bytes, Device device);
  /// Part of a privately mapped file, which `mapping` keeps mapped.
  Storage(std::span<std::byte> part, std::shared_ptr<const void> mapping);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  Device device() const { return device_; }
  Home home() const;
  int64_t bytes() const { return bytes_; }
  const std::byte* data() const { return data_; }

  /// The only way to write, so no write escapes the version count. Ask again for each write: the
  /// pointer is not to be kept across an op that reads the storage.
  std::byte* mutable_data() {
    count_write();
    return data_;
  }
  /// Call it after a write too, if another thread may have cached a copy in the meantime.
  void count_write() {
    ++version_;
    drop_cached_copies();
  }

  /// Fills a storage on the CPU with zeros that take no memory until their page is written to.
  void zero_lazily();

  uint64_t version() const { return version_; }

  /// A copy of some of the contents in a backend's own layout, such as packed weights. It is made
  /// on first use, and cached under `key` until the next write.
  using CopyKey = std::pair<std::string_view, std::array<int64_t, 5>>;  // A kind, and its details.
  std::shared_ptr<Storage> cached_copy(const CopyKey& key,
                                       const std::function<std::shared_ptr<Storage>()>& make);
  /// Null if there is none.
  std::shared_ptr<Storage> find_cached_copy(const CopyKey& key) const;
  void drop_cached_copies() {
    if (has_copies_) clear_copies();
  }

  /// A way to make these contents again. It is held weakly, and holds until the next write.
  using Recipe = std::function<std::shared_ptr<Storage>()>;
  void set_recipe(const std::shared_ptr<const Recipe>& recipe) {
    recipe_ = recipe;
    recipe_version_ = version();
  }
  std::shared_ptr<const Recipe> recipe() const {
    return recipe_version_ == version() ? recipe_.lock() : nullptr;
  }

 private:
  using Copies = std::map<CopyKey, std::shared_ptr<Storage>>;

  void clear_copies();
  void return_pages_to_file() const;
  std::span<std::byte> whole_pages() const;

  std::byte* data_;
  int64_t bytes_;
  Device device_;
  std::shared_ptr<const void> mapping_;
  bool has_small_pages_ = false;
  std::atomic<uint64_t> version_ = 0;

  Copies copies_;
  std::atomic<bool> has_copies_ = false;
  std::weak_ptr<const Recipe> recipe_;
  uint64_t recipe_version_ = 0;
};

}  // namespace tapegrad
