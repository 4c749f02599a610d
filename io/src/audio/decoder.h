#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "file.h"

namespace tapegrad::io {

/// The frames of a recording, in order. A frame is one sample of each channel.
class AudioDecoder {
 public:
  virtual ~AudioDecoder() = default;

  virtual int64_t rate() const = 0;
  virtual int64_t channels() const = 0;
  /// How many frames the header promises, or 0 if it does not say.
  virtual int64_t stated_frames() const = 0;
  /// Fills `samples` with whole frames and returns their number, which is 0 only at the end.
  virtual int64_t read(std::span<float> samples) = 0;
};

/// `file` must outlive the result.
std::unique_ptr<AudioDecoder> open_audio_decoder(const File& file);

[[noreturn]] void fail_on_damaged_audio(const File& file, std::string_view cause);

}  // namespace tapegrad::io
