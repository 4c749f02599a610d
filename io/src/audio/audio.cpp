#include "tapegrad/io/audio.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "audio/decoder.h"
#include "audio/resampler.h"
#include "audio/seekable.h"
#include "tapegrad/core/require.h"

namespace tapegrad::io {
namespace {

// The lower bound also limits how far a header can make a small file grow.
constexpr int64_t kLowestRate = 1'000;
constexpr int64_t kHighestRate = 768'000;
constexpr int64_t kBlockFrames = 4096;

void require_sample_rate(std::string_view subject, int64_t rate) {
  require(rate >= kLowestRate && rate <= kHighestRate,
          "{}: the sample rate must be from {} to {} Hz, got {}", subject, kLowestRate,
          kHighestRate, rate);
}

/// `first` is the number of the first of `samples` in the whole signal.
void require_finite_samples(std::string_view subject, std::span<const float> samples,
                            int64_t first = 0) {
  const auto bad = std::ranges::find_if_not(samples, [](float x) { return std::isfinite(x); });
  if (bad == samples.end()) return;
  fail("{}: sample {} is {}, and audio must be finite", subject, first + (bad - samples.begin()),
       *bad);
}

void mix_channels(const float* frames, int64_t channels, std::span<float> mono) {
  for (float& sample : mono) {
    const double sum = std::accumulate(frames + 1, frames + channels, double{*frames});
    sample = static_cast<float>(sum / static_cast<double>(channels));
    frames += channels;
  }
}

}  // namespace

Tensor read_audio(const std::filesystem::path& path, int64_t sample_rate) {
  require_sample_rate("read_audio", sample_rate);
  const std::unique_ptr<File> file = open_seekable(path);
  const std::unique_ptr<AudioDecoder> decoder = open_audio_decoder(*file);
  require_sample_rate(path.native(), decoder->rate());

  Resampler resampler(decoder->rate(), sample_rate);
  std::vector<float> block(kBlockFrames * decoder->channels());
  std::vector<float> mono;
  int64_t frames = 0;
  while (const int64_t count = decoder->read(block)) {
    mono.resize(count);
    mix_channels(block.data(), decoder->channels(), mono);
    require_finite_samples(path.native(), mono, frames);
    resampler.add(mono);
    frames += count;
  }
  if (const int64_t stated = decoder->stated_frames(); frames < stated) {
    fail_on_damaged_audio(
        *file, fmt::format("it has {} of the {} samples that its header states", frames, stated));
  }
  return std::move(resampler).finish();
}

Tensor resample(const Tensor& samples, int64_t from_rate, int64_t to_rate) {
  require(samples.defined(), "resample: the samples are an undefined tensor");
  require(samples.rank() == 1 && samples.dtype() == DType::kFloat32,
          "resample: samples must be float32 [samples], got {} {}", samples.dtype(),
          samples.shape());
  require(samples.is_contiguous(), "resample: samples must be contiguous, got a stride of {}",
          samples.stride(0));
  require_sample_rate("resample", from_rate);
  require_sample_rate("resample", to_rate);
  const std::span signal(samples.data<float>(), samples.numel());
  require_finite_samples("resample", signal);

  Resampler resampler(from_rate, to_rate);
  resampler.add(signal);
  return std::move(resampler).finish();
}

}  // namespace tapegrad::io
