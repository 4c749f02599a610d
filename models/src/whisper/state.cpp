#include <fmt/format.h>

#include <numeric>

#include "tapegrad/core/require.h"
#include "tapegrad/models/whisper_state.h"
#include "tapegrad/ops/comparison.h"
#include "tapegrad/ops/reduction.h"

namespace tapegrad::models {
namespace {

std::vector<int64_t> integers_of(const char* name, const Tensor& x, int64_t count) {
  require(is_integer(x.dtype()) && x.shape() == Shape{count},
          "the {} must be {} integers, but are {} of {}", name, count, x.shape(), x.dtype());
  return x.to_vector<int64_t>();
}

bool have_equal_elements(const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape() || a.options() != b.options()) return false;
  const bool are_one =
      a.storage() == b.storage() && a.offset() == b.offset() && a.strides() == b.strides();
  return are_one || sum(ne(a, b)).item() == 0;
}

/// The largest length that divides `values` into runs of equal ones.
int64_t common_run_length(const std::vector<int64_t>& values) {
  int64_t length = std::ssize(values);
  for (int64_t i = 1; i < std::ssize(values); ++i) {
    if (values[i] != values[i - 1]) length = std::gcd(length, i);
  }
  return length;
}

}  // namespace

DecoderState::DecoderState(std::optional<DType> cache_dtype) : cache_dtype_(cache_dtype) {
  const DType dtype = cache_dtype.value_or(DType::kFloat32);
  require(dtype == DType::kFloat32 || is_narrow(dtype), "a cache cannot be of {}", dtype);
}

void DecoderState::reset() {
  const std::lock_guard lock(mutex_);
  recording_of_row_.clear();
  encoder_states_ = {};
  length_ = 0;
  is_mid_step_ = false;
}

int64_t DecoderState::length() const {
  const std::lock_guard lock(mutex_);
  return length_;
}

int64_t DecoderState::prepare(const DecoderStep& step, const void* decoder, const Sizes& sizes) {
  require<Error>(!is_mid_step_, "the decoder's last step was cut short; reset() its state");
  const int64_t batch = step.ids.size(0);
  const int64_t start = checked_start(step);
  require(start + step.ids.size(1) <= sizes.token_positions,
          "the decoder has {} positions, but this step would make {}", sizes.token_positions,
          start + step.ids.size(1));

  const int64_t rows = has_begun() ? std::ssize(recording_of_row_) : batch;
  std::vector<int64_t> sources;
  if (step.beam_indices.defined()) sources = integers_of("beam indices", step.beam_indices, batch);
  require(!sources.empty() || batch == rows,
          "the state has {} rows; to go on with {}, give beam indices", rows, batch);
  for (const int64_t source : sources) {
    require<IndexError>(source >= 0 && source < rows, "beam index {} is out of range for {} rows",
                        source, rows);
  }

  if (!has_begun()) {
    begin(step, sizes);
    decoder_ = decoder;
    return start;
  }
  require(decoder == decoder_, "the state belongs to another model; reset() it first");
  require(!step.encoder_states.defined() ||
              (encoder_states_.storage()->version() == encoder_version_ &&
               have_equal_elements(step.encoder_states.value(), encoder_states_)),
          "the encoder states are not those that the state began with; reset() it first");
  is_mid_step_ = true;
  for (LayerCaches& layer : layers_) layer.tokens.truncate(start);
  if (!sources.empty()) reorder(sources);
  return start;
}

void DecoderState::finish(int64_t length) {
  length_ = length;
  is_mid_step_ = false;
}

int64_t DecoderState::checked_start(const DecoderStep& step) const {
  if (!step.cache_positions.defined()) return length_;
  const auto positions = integers_of("cache positions", step.cache_positions, step.ids.size(1));
  bool fit = positions[0] >= 0 && positions[0] <= length_;
  for (int64_t i = 1; fit && i < std::ssize(positions); ++i) fit = positions[i] == positions[0] + i;
  require(fit, "the cache positions must count up from at most {}, but are [{}]", length_,
          fmt::join(positions, ", "));
  return positions[0];
}

void DecoderState::begin(const DecoderStep& step, const Sizes& sizes) {
  require(step.encoder_states.defined(), "the decoder's first step needs the encoder states");
  is_mid_step_ = true;
  if (std::exchange(sizes_, sizes) != sizes) {
    layers_.assign(sizes.layers, {nn::KvCache(sizes.token_positions, cache_dtype_),
                                  nn::KvCache(sizes.audio_positions, cache_dtype_)});
  }
  for (LayerCaches& layer : layers_) {
    layer.tokens.truncate(0);
    layer.audio.truncate(0);
  }
  encoder_states_ = step.encoder_states.value();
  encoder_version_ = encoder_states_.storage()->version();
  const int64_t beams = step.ids.size(0) / encoder_states_.size(0);
  for (int64_t row = 0; row < step.ids.size(0); ++row) recording_of_row_.push_back(row / beams);
}

/// While beams stay with their recordings, the audio caches are left alone. If recordings drop out
/// or change places, those caches follow.
void DecoderState::reorder(const std::vector<int64_t>& sources) {
  std::vector<int64_t> rows(sources.size());
  std::ranges::transform(sources, rows.begin(), [&](int64_t i) { return recording_of_row_[i]; });
  const int64_t beams = common_run_length(rows);
  std::vector<int64_t> recordings;
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    if (row % beams == 0) recordings.push_back(rows[row]);
    rows[row] = row / beams;
  }
  recording_of_row_ = rows;
  for (LayerCaches& layer : layers_) {
    layer.tokens.reorder(sources);
    layer.audio.reorder(recordings);
  }
}

}  // namespace tapegrad::models
