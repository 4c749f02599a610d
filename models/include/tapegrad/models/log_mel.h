#pragma once

// Whisper's front end. All its models use the same sample rate and frames.

#include <array>
#include <filesystem>
#include <string>

#include "tapegrad/core/tensor.h"

namespace tapegrad::models {

constexpr int64_t kSampleRate = 16000;
/// A frame of 25 ms starts every 10 ms.
constexpr int64_t kFrameSamples = 400;
constexpr int64_t kHopSamples = 160;

inline constexpr std::array kProcessorFiles{"preprocessor_config.json", "processor_config.json"};

/// One channel of floats, as contiguous float32 on the CPU at kSampleRate.
Tensor at_model_rate(const Tensor& samples, int64_t sample_rate);

/// The features of mono samples at kSampleRate, as [bins, frames] in float32 on the CPU. Silence is
/// added to reach `min_frames`, and nothing is ever cut off.
Tensor log_mel_spectrogram(const Tensor& samples, int64_t bins, int64_t min_frames);

/// The preprocessor_config.json that makes Transformers compute the same.
std::string preprocessor_config(int64_t bins, int64_t window);
/// Throws if the files in a model's folder ask for another front end.
void require_usual_preprocessor(const std::filesystem::path& folder, int64_t bins);

}  // namespace tapegrad::models
