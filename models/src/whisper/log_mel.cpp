#include "tapegrad/models/log_mel.h"

#include <cmath>
#include <numbers>

#include "config_reader.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/io/audio.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/ops.h"

namespace tapegrad::models {
namespace {

constexpr int64_t kFrequencies = kFrameSamples / 2 + 1;

/// The Fourier transform under a Hann window, as filters: all cosines, then all sines. For frames
/// this short, one matrix product is as fast as an FFT.
Tensor fourier_filters() {
  const auto angle = [](int64_t steps) {
    return 2 * std::numbers::pi * static_cast<double>(steps % kFrameSamples) / kFrameSamples;
  };
  std::vector<float> filters;
  for (int64_t row = 0; row < 2 * kFrequencies; ++row) {
    for (int64_t i = 0; i < kFrameSamples; ++i) {
      const double phase = angle(row % kFrequencies * i);
      const double wave = row < kFrequencies ? std::cos(phase) : std::sin(phase);
      filters.push_back(static_cast<float>(wave * (1 - std::cos(angle(i))) / 2));
    }
  }
  return Tensor::from(filters, {2 * kFrequencies, 1, kFrameSamples});
}

/// Triangles of equal area, evenly spaced on Slaney's mel scale. That has 15 mels up to 1 kHz, and
/// from there 27 for each factor of 6.4.
Tensor mel_filters(int64_t bins) {
  constexpr double kHighest = kSampleRate / 2.0;
  const double all_mels = 15 + 27 * std::log(kHighest / 1000) / std::log(6.4);
  const auto corner = [&](int64_t index) {
    const double mels = all_mels * static_cast<double>(index) / static_cast<double>(bins + 1);
    return 1000 * (mels < 15 ? mels / 15 : std::pow(6.4, (mels - 15) / 27));
  };
  std::vector<float> filters;
  for (int64_t bin = 0; bin < bins; ++bin) {
    const double low = corner(bin);
    const double peak = corner(bin + 1);
    const double high = corner(bin + 2);
    for (int64_t i = 0; i < kFrequencies; ++i) {
      const double hertz = kHighest * static_cast<double>(i) / (kFrequencies - 1);
      const double height = std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak));
      filters.push_back(static_cast<float>(std::max(height, 0.0) * 2 / (high - low)));
    }
  }
  return Tensor::from(filters, {bins, kFrequencies});
}

/// What frames `first` to `end` cover. The signal is `length` long, with zeros after `samples`, and
/// is mirrored at both ends so that a frame is centred on its time.
Tensor samples_under(std::span<const float> samples, int64_t length, int64_t first, int64_t end) {
  std::vector<float> covered((end - 1 - first) * kHopSamples + kFrameSamples);
  for (int64_t i = 0; i < std::ssize(covered); ++i) {
    const int64_t time = std::abs(first * kHopSamples - kFrameSamples / 2 + i);
    const int64_t mirrored = std::min(time, 2 * (length - 1) - time);
    covered[i] = mirrored >= 0 && mirrored < std::ssize(samples) ? samples[mirrored] : 0;
  }
  return Tensor::from(covered, {1, 1, std::ssize(covered)});
}

io::Json front_end_keys(int64_t bins) {
  return {{"feature_size", bins},      {"sampling_rate", kSampleRate}, {"n_fft", kFrameSamples},
          {"hop_length", kHopSamples}, {"padding_value", 0.0},         {"dither", 0.0}};
}

}  // namespace

Tensor at_model_rate(const Tensor& samples, int64_t sample_rate) {
  require(samples.rank() == 1 && is_floating(samples.dtype()),
          "audio must be one channel of floats from -1 to 1, but is {} of {}", samples.shape(),
          samples.dtype());
  const Tensor signal = kernels::converted(kernels::moved(samples, Device()), DType::kFloat32);
  return io::resample(kernels::contiguous(signal), sample_rate, kSampleRate);
}

Tensor log_mel_spectrogram(const Tensor& samples, int64_t bins, int64_t min_frames) {
  require(bins > 0 && bins <= kLargestSize && min_frames > 0 && min_frames <= kLargestSize,
          "a spectrogram cannot have {} bins and {} frames", bins, min_frames);
  const Recording paused(nullptr);
  const Tensor signal = at_model_rate(samples, kSampleRate);
  const std::span all(signal.data<float>(), signal.numel());
  constexpr float kFarTooLoud = 64;
  for (const float sample : all) {
    require(std::abs(sample) < kFarTooLoud,
            "audio must be from -1 to 1, but has a sample of {}; divide 16-bit ones by 32768",
            sample);
  }
  const int64_t length = std::max(signal.numel(), min_frames * kHopSamples);
  const int64_t frames = length / kHopSamples;

  static const Tensor fourier = fourier_filters();
  const Tensor filters = mel_filters(bins);
  Tensor decades = Tensor::empty({bins, frames});
  constexpr int64_t kFramesAtOnce = 1024;
  for (int64_t first = 0; first < frames; first += kFramesAtOnce) {
    const int64_t end = std::min(first + kFramesAtOnce, frames);
    const Tensor covered = samples_under(all, length, first, end);
    const Variable parts = conv1d(covered, fourier, {}, {.stride = kHopSamples});
    const Variable power = sum(reshape(parts * parts, {2, kFrequencies, end - first}), {0});
    const Variable logarithms = log(maximum(matmul(filters, power), 1e-10)) / std::numbers::ln10;
    kernels::copy_into(logarithms.value(), decades.slice(1, first, end));
  }

  // Nothing is softer than 80 dB below the loudest, and the result is about from -1 to 1.
  const Variable softest = max(decades) - 8;
  return ((maximum(std::move(decades), softest) + 4) / 4).value();
}

std::string preprocessor_config(int64_t bins, int64_t window) {
  io::Json json = front_end_keys(bins);
  json["chunk_length"] = window * kHopSamples / kSampleRate;
  json["feature_extractor_type"] = "WhisperFeatureExtractor";
  json["processor_class"] = "WhisperProcessor";
  return json.dump(2) + '\n';
}

void require_usual_preprocessor(const std::filesystem::path& folder, int64_t bins) {
  for (const char* name : kProcessorFiles) {
    if (!std::filesystem::exists(folder / name)) continue;
    ConfigReader reader(io::read_json_text(folder / name), folder / name);
    const io::Json nested = reader.take("feature_extractor");
    (nested.is_null() ? reader : ConfigReader(nested.dump(), reader.path()))
        .refuse_unless(front_end_keys(bins));
  }
}

}  // namespace tapegrad::models
