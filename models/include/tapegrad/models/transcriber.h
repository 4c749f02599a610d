#pragma once

#include "tapegrad/io/tokenizer.h"
#include "tapegrad/kernels/precision.h"
#include "tapegrad/models/whisper_generation.h"

namespace tapegrad::models {

struct TranscriberOptions {
  GenerationOptions generation;
  Device device;
  Precision precision = Precision::kAuto;
};

struct Transcript {
  struct Segment {
    /// In seconds.
    double start = 0;
    double end = 0;
    std::string text;
  };

  std::string text;
  /// A code such as "en". It is empty if there were no speech to detect it from.
  std::string language;
  std::vector<Segment> segments;
};

/// A Whisper model with its tokenizer: sound in, text out. Threads may share one.
class Transcriber {
 public:
  /// From a folder or a hub name.
  explicit Transcriber(const std::string& name_or_path, TranscriberOptions options = {},
                       const io::HubOptions& hub = {});

  /// Of a file in any format that io::read_audio reads.
  Transcript operator()(const std::filesystem::path& file) const;
  /// Of one channel of floats.
  Transcript operator()(const Tensor& samples, int64_t sample_rate) const;

 private:
  TranscriberOptions options_;
  std::filesystem::path folder_;
  io::Tokenizer tokenizer_;
  std::shared_ptr<WhisperForConditionalGeneration> model_;
  int32_t first_special_token_ = 0;
};

}  // namespace tapegrad::models
