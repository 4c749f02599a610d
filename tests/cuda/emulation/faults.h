#pragma once

#include <cstdlib>
#include <string_view>

namespace emulation {

/// Whether EMULATED_FAULT names this fault, which shows that a check can fail:
///
/// - last_sequence: attention's backward skips the last of 27 sequences and a filler.
/// - no_learning: the products that give weights their gradients give zeros.
/// - unrepeatable: products have an error of up to 2^-9 that differs between processes.
/// - early_upload: an upload does not wait for its turn.
/// - short_upload: an upload of over 1 MiB lacks its last bytes.
/// - last_block: no kernel runs its last block.
/// - no_launch: every launch reports an error.
inline bool is_planted(std::string_view fault) {
  static const char* const planted = std::getenv("EMULATED_FAULT");
  return planted != nullptr && fault == planted;
}

}  // namespace emulation
