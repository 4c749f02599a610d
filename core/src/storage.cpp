#include "tapegrad/core/storage.h"

#include <new>

#include "tapegrad/core/arena.h"

namespace tapegrad {
namespace {

// Below this, malloc reuses memory as well as the arena does, and takes no lock.
constexpr int64_t kSmallestArenaBlock = int64_t{32} << 10;

}  // namespace

Storage::Storage(int64_t bytes)
    : data_(bytes < kSmallestArenaBlock ? static_cast<std::byte*>(::operator new(bytes))
                                        : Arena::host().allocate(bytes)),
      bytes_(bytes) {}

Storage::~Storage() {
  if (bytes_ < kSmallestArenaBlock) {
    ::operator delete(data_);
  } else {
    Arena::host().release(data_, bytes_);
  }
}

}  // namespace tapegrad
