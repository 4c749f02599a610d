#pragma once

#include <cstdint>
#include <filesystem>

#include "tapegrad/core/tensor.h"

namespace tapegrad::io {

/// A recording as float32 [samples] at `sample_rate`: the mean of its channels, with full scale at
/// 1. The file or pipe may be in any format that libsndfile recognises by content, such as WAV,
/// FLAC, MP3, Ogg Vorbis, Opus and AIFF.
///
/// Throws ValueError for any other content, and for a recording that is damaged or cut off.
Tensor read_audio(const std::filesystem::path& path, int64_t sample_rate);

/// Converts contiguous float32 [samples] as `read_audio` does, with soxr's high quality. Rates are
/// from 1,000 to 768,000 Hz. The result is always a new tensor.
Tensor resample(const Tensor& samples, int64_t from_rate, int64_t to_rate);

}  // namespace tapegrad::io
