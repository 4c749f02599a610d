#pragma once

#include <cstdio>
#include <cstdlib>

namespace emulation {

/// A broken rule of CUDA ends the test at once: an exception could not leave a fibre.
inline void expect(bool condition, const char* rule) {
  if (condition) return;
  std::fprintf(stderr, "emulated CUDA: %s\n", rule);
  std::abort();
}

/// Before any work that was queued after them.
void finish_uploads();

/// Whether `stream` belongs to the current GPU, and `pointer` to its memory.
bool is_current(const void* stream);
bool is_on_current_device(const void* pointer);

}  // namespace emulation
