#pragma once

// The training steps that gpu_steps times and gpu_counts counts.

#include <span>
#include <string>
#include <vector>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/random.h"
#include "tapegrad/models/encoder_model.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/optim/adamw.h"
#include "tapegrad/optim/clip.h"

namespace tapegrad::benchmarks {

/// A classifier of BERT-base's width with random weights, trained with AdamW and clipping.
class BertSteps {
 public:
  using Batch = std::vector<io::Encoding>;

  BertSteps(Device device, Precision precision, int64_t layers)
      : precision_(choose_precision(precision, device, Phase::kTraining)),
        model_(config_of(layers), models::HeadKind::kSequenceClassification),
        parameters_(model_.parameters()),
        optimizer_(parameters_, {.lr = 2e-5, .weight_decay = 0}) {
    model_.to(device);
  }

  static Batch random_batch(std::span<const size_t> lengths) {
    const Philox stream = next_random_stream();
    uint64_t drawn = 0;
    Batch batch;
    for (const size_t length : lengths) {
      io::Encoding& text = batch.emplace_back();
      text.type_ids.resize(length);
      while (text.ids.size() < length)
        text.ids.push_back(static_cast<int32_t>(1 + stream.word(drawn++) % (kVocabulary - 1)));
    }
    return batch;
  }

  void step(const Batch& batch) {
    std::vector<int64_t> labels;
    for (const io::Encoding& text : batch) labels.push_back(text.ids[0] % 2);
    Tape tape;
    tape.backward(tape.record([&] {
      return cross_entropy(model_(models::TokenBatch::pack(batch)), Tensor::from(labels));
    }));
    optim::clip_grad_norm_(parameters_, 1);
    optimizer_.step();
    optimizer_.zero_grad();
  }

  /// Waits for the last update.
  double sum_of_last_parameter() const { return sum(parameters_.back()).item(); }

 private:
  static constexpr int64_t kVocabulary = 30522;

  static models::ModelConfig config_of(int64_t layers) {
    auto config =
        models::ModelConfig::parse(R"({"num_hidden_layers": )" + std::to_string(layers) + "}");
    config.labels = {"0", "1"};
    return config;
  }

  PrecisionScope precision_;
  models::EncoderModel model_;
  std::vector<Variable> parameters_;
  optim::AdamW optimizer_;
};

}  // namespace tapegrad::benchmarks
