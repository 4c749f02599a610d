#pragma once

#include <mutex>
#include <vector>

#include "tapegrad/nn/kv_cache.h"

namespace tapegrad::models {

/// The input of one call of the decoder. All but the first may be left out.
struct DecoderStep {
  /// [batch, length]
  Tensor ids;
  /// [recordings, positions, width], needed at the first step only. The batch is a multiple of the
  /// recordings, and neighbouring rows are the beams of one.
  Variable encoder_states;
  /// [length], consecutive; by default they follow those in the state. An earlier start drops the
  /// tokens from there on.
  Tensor cache_positions;
  /// [batch]: the row of the step before that each row continues; by default its own.
  Tensor beam_indices;
};

/// What the decoder remembers between steps. Keys and values of the encoder's states are computed
/// at the first step, once for all beams. A step that is refused leaves it as it was.
class DecoderState {
 public:
  /// kFloat16 halves the caches. By default they have the model's dtype.
  explicit DecoderState(std::optional<DType> cache_dtype = {});

  /// Starts again, in the same memory.
  void reset();

  /// The tokens so far, in each row.
  int64_t length() const;

 private:
  friend class WhisperDecoder;

  struct LayerCaches {
    nn::KvCache tokens;
    nn::KvCache audio;
  };
  struct Sizes {
    int64_t layers = 0;
    int64_t token_positions = 0;
    int64_t audio_positions = 0;

    friend bool operator==(const Sizes&, const Sizes&) = default;
  };

  bool has_begun() const { return !recording_of_row_.empty(); }
  /// Checks a step of `decoder`, readies the caches for it, and returns its first position.
  int64_t prepare(const DecoderStep& step, const void* decoder, const Sizes& sizes);
  void finish(int64_t length);
  int64_t checked_start(const DecoderStep& step) const;
  void begin(const DecoderStep& step, const Sizes& sizes);
  void reorder(const std::vector<int64_t>& sources);

  std::optional<DType> cache_dtype_;
  mutable std::mutex mutex_;
  const void* decoder_ = nullptr;
  Sizes sizes_;
  std::vector<LayerCaches> layers_;
  Tensor encoder_states_;
  uint64_t encoder_version_ = 0;
  /// Which sequence of the audio caches each row attends to.
  std::vector<int64_t> recording_of_row_;
  int64_t length_ = 0;
  bool is_mid_step_ = false;
};

}  // namespace tapegrad::models
