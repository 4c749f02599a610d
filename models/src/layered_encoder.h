#pragma once

#include "tapegrad/autograd/recompute.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/core/rounding.h"
#include "tapegrad/kernels/backend.h"
#include "tapegrad/models/encoder.h"
#include "tapegrad/nn/attention.h"
#include "tapegrad/nn/attention_log.h"
#include "tapegrad/ops/views.h"

namespace tapegrad::models {

/// EncoderModel fills the weights, from a file or with EncoderConfig::initial_weight.
constexpr nn::Init kUninitialized = nn::Init::kNone;

/// The tokens whose states are wanted from a layer. The others serve only as keys and values.
enum class Wanted { kAllTokens, kFirstTokens };

inline nn::Packed select_tokens(const nn::Packed& x, Wanted wanted) {
  return wanted == Wanted::kAllTokens ? x : x.first_tokens();
}

/// What every encoder here is made of: embeddings, and then a stack of layers. A `Layer` is a
/// module with `add_lora(options)` and `operator()(states, wanted, shared...)`.
template <class Layer>
class LayeredEncoder : public Encoder {
 public:
  Variable operator()(const TokenBatch& batch) const final {
    return checked_states(batch, Wanted::kAllTokens);
  }
  Variable first_token_states(const TokenBatch& batch) const final {
    return checked_states(batch, Wanted::kFirstTokens);
  }

  void freeze_layers(int64_t count) final {
    require(count >= 0 && count <= std::ssize(layers_), "cannot freeze {} of the model's {} layers",
            count, layers_.size());
    for (const auto& [part, depth] : parts_) {
      if (depth <= count) part->set_requires_grad(false);
    }
  }

  void add_lora(const nn::LoraOptions& options, int64_t first_layer) final {
    require(first_layer < std::ssize(layers_), "LoRA needs a layer that is not frozen");
    freeze_layers(std::ssize(layers_));
    for (size_t i = std::max<int64_t>(first_layer, 0); i < layers_.size(); ++i)
      layers_[i]->add_lora(options);
  }

  void set_gradient_checkpointing(bool on) final { checkpointing_ = on; }
  bool gradient_checkpointing() const final { return checkpointing_; }

 protected:
  explicit LayeredEncoder(const EncoderSpec& spec) : spec_(spec) {}

  virtual Variable states(const TokenBatch& batch, Wanted wanted) const = 0;

  /// A part is frozen with the last layer that was added before it, or else with the embeddings.
  void add_part(std::string name, nn::Module& part) {
    register_module(std::move(name), part);
    parts_.emplace_back(&part, std::ssize(layers_));
  }
  void add_layer(const std::shared_ptr<Layer>& layer) {
    layers_.push_back(layer);
    add_part(fmt::format("{}.{}", spec_.layers, layers_.size() - 1), *layer);
  }

  /// `rows` are the embeddings of `batch`.
  Variable run_layers(const TokenBatch& batch, Variable rows, Wanted wanted,
                      const auto&... shared) const {
    Trace* const trace = batch.trace.get();
    const Tensor columns = trace != nullptr && trace->wants_attentions ? batch.positions : Tensor();
    nn::Packed x{std::move(rows), batch.sequences};
    for (const std::shared_ptr<Layer>& layer : layers_) {
      if (trace != nullptr) x.rows = trace->add_states(batch, x.rows);
      const Wanted now = layer == layers_.back() ? wanted : Wanted::kAllTokens;
      // The states, and then any attention probabilities.
      const auto run = [layer, x, now, columns, width = batch.padded_length, shared...] {
        if (!columns.defined()) return std::vector{(*layer)(x, now, shared...)};
        const nn::AttentionLog log(columns, width);
        return std::vector{(*layer)(x, now, shared...), log.probabilities().at(0)};
      };
      const Call call(*layer);  // So that a profile files a second run under the same path.
      const std::vector<Variable> results = checkpointing_ ? recompute(run) : run();
      x.rows = results[0];
      if (columns.defined()) trace->add_attentions(batch, results[1]);
    }
    return x.rows;
  }

 private:
  Variable checked_states(const TokenBatch& batch, Wanted wanted) const {
    const Call call(*this);
    require(batch.sequences.longest() <= spec_.longest_text(),
            "a text has {} tokens, but the model takes at most {}; truncate it with max_length",
            batch.sequences.longest(), spec_.longest_text());
    // Attention measures distances between packed tokens, which would leave out the hole.
    require(!spec_.attends_by_distance || !batch.has_holes(),
            "a {} model takes padding at either end of a text, but attention_mask has some within",
            spec_.model_type);
    if (!batch.trace) return states_in_bucket(batch, wanted);
    const Variable last = batch.trace->add_states(batch, states(batch, Wanted::kAllTokens));
    return select_tokens({last, batch.sequences}, wanted).rows;
  }

  /// A filler text rounds the tokens up. Its states are dropped, so it adds nothing to a gradient.
  Variable states_in_bucket(const TokenBatch& batch, Wanted wanted) const {
    const int64_t tokens = batch.sequences.tokens();
    const int64_t bucket = kernels::backend_of(word_table().value()).token_bucket();
    const int64_t spare = round_up(tokens, bucket) - tokens;
    if (spare == 0 || spare > spec_.longest_text() || Tape::current() == nullptr ||
        batch.embeddings.defined() || batch.position_ids.defined()) {
      return states(batch, wanted);
    }
    return slice(states(batch.with_filler(spare), wanted), 0, 0,
                 wanted == Wanted::kAllTokens ? tokens : batch.sequences.count());
  }

  EncoderSpec spec_;
  std::vector<std::shared_ptr<Layer>> layers_;  // Shared, since a tape may outlive the model.
  std::vector<std::pair<nn::Module*, int64_t>> parts_;
  bool checkpointing_ = false;
};

}  // namespace tapegrad::models
