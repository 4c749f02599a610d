#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tapegrad/kernels/sequences.h"
#include "tapegrad/nn/module.h"
#include "tapegrad/ops/matmul.h"

namespace tapegrad::models {

enum class HeadKind {
  kNone,
  kSequenceClassification,  ///< A logit for each label, from a text's pooled states.
  kTokenClassification,     ///< A logit for each label, for every token.
  kQuestionAnswering,       ///< For every token, the logits of an answer starting and ending there.
  kMaskedLm,                ///< A logit for each word of the vocabulary.
  kEmbedding,               ///< A vector for each text, from sentence-transformers' modules.
  kScoreModules,            ///< A logit for each pair, from a CrossEncoder's modules.
};

/// Whether it is a SentenceHead. Transformers then sees only the encoder.
constexpr bool is_made_of_modules(HeadKind kind) {
  return kind == HeadKind::kEmbedding || kind == HeadKind::kScoreModules;
}

/// How the name of Transformers' class ends, such as "ForMaskedLM".
std::string_view class_suffix(HeadKind kind);

constexpr bool has_labels(HeadKind kind) {
  return kind == HeadKind::kSequenceClassification || kind == HeadKind::kTokenClassification;
}

/// A head is a list of these. Its description is data, so that Python can build the same head.
struct HeadLayer {
  enum class Kind {
    kPooler,  ///< The encoder's own.
    kDropout,
    kLinear,
    kLayerNorm,
    kDecoder,  ///< The transposed word table, with a bias called `name`.
  };

  Kind kind;
  /// As in the weights' file.
  std::string name;
  int64_t outputs = 0;
  Activation activation = Activation::kNone;
  double probability = 0;
  double epsilon = 0;
  bool has_bias = true;

  static HeadLayer dropout(std::string name, double probability) {
    return {.kind = Kind::kDropout, .name = std::move(name), .probability = probability};
  }
  static HeadLayer linear(std::string name, int64_t outputs,
                          Activation activation = Activation::kNone) {
    return {Kind::kLinear, std::move(name), outputs, activation};
  }
  static HeadLayer layer_norm(std::string name, double epsilon) {
    return {.kind = Kind::kLayerNorm, .name = std::move(name), .epsilon = epsilon};
  }
};

/// What Transformers calls it, such as "gelu_new".
std::string_view name_of(Activation activation);

/// A square matrix with `factor` on its diagonal.
Tensor scaled_identity(int64_t size, double factor);

class Encoder;

/// Applies its layers in turn to an encoder's states. Its weights start uninitialized.
class Head : public nn::Module {
 public:
  Head(const std::vector<HeadLayer>& layers, const Encoder& encoder, int64_t hidden_size);

  Variable operator()(Variable states) const;
  /// The input of its last layer.
  Variable features(Variable states) const;

 private:
  template <class Layer>
  void add(const std::string& name, const std::shared_ptr<Layer>& layer);

  std::vector<std::function<Variable(Variable)>> layers_;
};

/// For each sequence, the mean cross-entropy of its answer's two ends among its own tokens.
/// `logits` is [tokens, 2]. `ends` is [sequences, 2], and counts from the start of each sequence.
Variable span_losses(const Variable& logits, const Sequences& sequences, const Tensor& ends);

}  // namespace tapegrad::models
