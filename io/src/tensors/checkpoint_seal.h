#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "file.h"

namespace tapegrad::io {

/// A checkpoint begins with a seal, in the "user block" that HDF5 skips: a few lines of text with
/// the format's version and the SHA-256 of the rest of the file. HDF5 can crash on a damaged file,
/// so it sees none whose seal is broken.
constexpr int64_t kSealBytes = 512;

std::string make_seal(std::string_view sha256);

/// Reads the whole file, and throws ValueError unless every byte is as it was sealed.
void verify_seal(const File& file);

}  // namespace tapegrad::io
