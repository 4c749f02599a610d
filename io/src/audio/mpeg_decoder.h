#pragma once

#include <memory>

#include "audio/decoder.h"

namespace tapegrad::io {

/// MP3 by mpg123, the decoder that libsndfile wraps. The wrapper stops at an estimate of the
/// length, which loses much of a file that has a variable bit rate and no Xing header.
std::unique_ptr<AudioDecoder> open_mpeg_decoder(const File& file);

}  // namespace tapegrad::io
