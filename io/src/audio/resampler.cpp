#include "audio/resampler.h"

#include <algorithm>

#include "tapegrad/core/require.h"

namespace tapegrad::io {
namespace {

constexpr int64_t kChunkSamples = 1 << 16;

}  // namespace

Resampler::Resampler(int64_t from_rate, int64_t to_rate) {
  if (from_rate == to_rate) return;
  const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
  soxr_error_t error = nullptr;
  filter_.reset(soxr_create(static_cast<double>(from_rate), static_cast<double>(to_rate),
                            /*num_channels=*/1, &error, nullptr, &quality, nullptr));
  require(error == nullptr, "cannot resample from {} Hz to {} Hz: {}", from_rate, to_rate,
          soxr_strerror(error));
}

void Resampler::add(std::span<const float> samples) {
  while (!samples.empty()) convert(samples);
}

Tensor Resampler::finish() && {
  for (std::span<const float> end; convert(end);) {
  }
  // Each chunk is freed as the tensor's pages are first touched, so the signal is never held twice.
  // The last goes first because a heap shrinks from its top.
  Tensor signal = Tensor::empty({count_});
  for (; !chunks_.empty(); chunks_.pop_back()) {
    const int64_t first = (std::ssize(chunks_) - 1) * kChunkSamples;
    std::copy_n(chunks_.back().begin(), std::min(kChunkSamples, count_ - first),
                signal.mutable_data<float>() + first);
  }
  return signal;
}

bool Resampler::convert(std::span<const float>& samples) {
  if (count_ == std::ssize(chunks_) * kChunkSamples) chunks_.emplace_back(kChunkSamples);
  const std::span<float> room = std::span(chunks_.back()).subspan(count_ % kChunkSamples);
  size_t used = std::min(samples.size(), room.size());
  size_t made = used;
  if (filter_) {
    const soxr_error_t error = soxr_process(filter_.get(), samples.data(), samples.size(), &used,
                                            room.data(), room.size(), &made);
    require(error == nullptr, "cannot resample: {}", soxr_strerror(error));
  } else {
    std::ranges::copy(samples.first(used), room.begin());
  }
  samples = samples.subspan(used);
  count_ += static_cast<int64_t>(made);
  return made > 0;
}

}  // namespace tapegrad::io
