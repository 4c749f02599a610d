#include "tapegrad/nn/attention.h"

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/nn/attention_log.h"
#include "tapegrad/ops/concat.h"
#include "tapegrad/ops/indexing.h"
#include "tapegrad/ops/views.h"

namespace tapegrad::nn {
namespace {

/// Moves parameters into one storage, back to back, where adjoin finds them without copying.
void place_together(const std::vector<Variable>& parameters, Init init) {
  const Recording paused(nullptr);
  const Variable& first = parameters[0];
  const Shape shape = first.shape().with(0, first.size(0) * std::ssize(parameters));
  const Tensor together = init == Init::kNone ? Tensor::empty(shape) : concat(parameters).value();
  int64_t row = 0;
  for (const Variable& parameter : parameters) {
    parameter.set_value(together.slice(0, row, row + parameter.size(0)));
    row += parameter.size(0);
  }
}

/// The results of several layers of one size on the same input: from a single product, unless their
/// weights have been moved apart, as those in a mapped file are.
std::vector<Variable> project_together(const Variable& x,
                                       std::initializer_list<const Linear*> layers) {
  std::vector<Variable> weights;
  std::vector<Variable> biases;
  for (const Linear* layer : layers) {
    weights.push_back(layer->weight());
    biases.push_back(layer->bias().defined() ? layer->bias()
                                             : zeros({weights[0].size(0)}, weights[0].options()));
  }
  std::vector<Variable> results;
  if (!lie_back_to_back(weights)) {
    for (const Linear* layer : layers) results.push_back((*layer)(x));
    return results;
  }
  results = split(linear(x, adjoin(weights), adjoin(biases)),
                  std::vector(layers.size(), weights[0].size(0)), /*axis=*/-1);
  for (size_t i = 0; i < layers.size(); ++i) results[i] = layers.begin()[i]->adapted(x, results[i]);
  return results;
}

}  // namespace

Packed Packed::first_tokens() const {
  for (int64_t i = 0; i < sequences.count(); ++i) {
    require(sequences.length(i) > 0, "sequence {} is empty, so it has no first token", i);
  }
  return {index_select(rows, 0, sequences.starts()), Sequences::uniform(sequences.count(), 1)};
}

MultiheadAttention::MultiheadAttention(int64_t width, int64_t heads,
                                       const MultiheadAttentionOptions& options)
    : width_(width),
      heads_(heads),
      dropout_(options.dropout),
      causal_(options.causal),
      scale_(options.scale),
      query_(width, width, {.init = options.init}),
      key_(width, width, {.bias = options.key_bias, .init = options.init}),
      value_(width, width, {.init = options.init}),
      output_(width, width, {.init = options.init}) {
  require(heads > 0 && width % heads == 0, "attention: a width of {} cannot be split into {} heads",
          width, heads);
  register_module(options.names.query, query_);
  register_module(options.names.key, key_);
  register_module(options.names.value, value_);
  register_module(options.names.output, output_);
  place_together({query_.weight(), key_.weight(), value_.weight()}, options.init);
  if (options.key_bias) place_together({query_.bias(), key_.bias(), value_.bias()}, options.init);
}

void MultiheadAttention::add_lora(const LoraOptions& options) {
  query_.add_lora(options);
  value_.add_lora(options);
}

Variable MultiheadAttention::operator()(const Packed& targets, const Packed& sources,
                                        const Bias& bias) const {
  const Call call(*this);
  for (const Variable& rows : {targets.rows, sources.rows}) {
    require(rows.rank() == 2, "attention: needs packed rows of [tokens, width], got {}",
            rows.shape());
  }
  std::vector<Variable> qkv;
  if (targets.rows.identity() == sources.rows.identity()) {
    qkv = project_together(sources.rows, {&query_, &key_, &value_});
  } else {
    qkv = project_together(sources.rows, {&key_, &value_});
    qkv.insert(qkv.begin(), query_(targets.rows));
  }
  for (Variable& rows : qkv) rows = as_heads(rows);
  AttentionOptions options = attention_options();
  if (bias) options.bias = bias(qkv[0], qkv[1]);
  const Variable context =
      AttentionLog::attend(qkv[0], qkv[1], qkv[2], targets.sequences, sources.sequences, options);
  return output_(reshape(context, {context.size(0), width_}));
}

void MultiheadAttention::remember(const Variable& sources, KvCache& cache) const {
  const Call call(*this);
  const std::vector<Variable> kv = project_together(sources, {&key_, &value_});
  cache.append(as_heads(kv[0]), as_heads(kv[1]));
}

Variable MultiheadAttention::operator()(const Variable& targets, const KvCache& cache) const {
  const Call call(*this);
  const int64_t sequences = cache.sequences();
  require(targets.rank() == 3 && sequences > 0 && targets.size(0) % sequences == 0 &&
              (!causal_ || targets.size(0) == sequences),
          "attention: targets of {} do not fit a cache of {} sequences", targets.shape(),
          sequences);
  const int64_t each = targets.size(0) / sequences * targets.size(1);
  const Variable queries = as_heads(reshape(query_(targets), {sequences, each, width_}));
  return output_(reshape(cache.attend(queries, attention_options()), targets.shape()));
}

Variable MultiheadAttention::as_heads(const Variable& x) const {
  return reshape(x, x.shape().with(-1, heads_).append(width_ / heads_));
}

AttentionOptions MultiheadAttention::attention_options() const {
  return {.causal = causal_, .dropout = training() ? dropout_ : 0, .scale = scale_};
}

}  // namespace tapegrad::nn
