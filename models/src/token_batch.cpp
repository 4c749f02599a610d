#include "tapegrad/models/token_batch.h"

#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/ops/indexing.h"
#include "tapegrad/ops/views.h"

namespace tapegrad::models {
namespace {

struct Packer {
  void add_token(int64_t id, int64_t type_id, int64_t position) {
    ids.push_back(id);
    type_ids.push_back(type_id);
    positions.push_back(position);
    ++lengths.back();
  }

  TokenBatch finish() const {
    return {Tensor::from(ids), Tensor::from(type_ids), Tensor::from(positions), Sequences(lengths)};
  }

  std::vector<int64_t> ids;
  std::vector<int64_t> type_ids;
  std::vector<int64_t> positions;
  std::vector<int64_t> lengths;
};

/// From [tokens, ...] to [batch, length, ...].
Variable with_padding(const TokenBatch& batch, const Variable& rows) {
  const Shape padded{batch.sequences.count(), batch.padded_length};
  const Tensor blank = zeros(rows.shape().with(0, padded.numel()), rows.options());
  return reshape(index_add(blank, 0, batch.places(), rows), rows.shape().replace(0, padded));
}

/// The reverse.
Variable without_padding(const TokenBatch& batch, const Variable& x) {
  const Shape flat = x.shape().without(0).with(0, x.size(0) * x.size(1));
  return index_select(reshape(x, flat), 0, batch.places());
}

}  // namespace

Variable TokenBatch::word_vectors(const nn::Embedding& table) const {
  if (!embeddings.defined()) return table(ids);
  require(embeddings.size(1) == table.weight().size(1),
          "inputs_embeds have a width of {}, but the model's embeddings have {}",
          embeddings.size(1), table.weight().size(1));
  return embeddings;
}

Tensor TokenBatch::places() const {
  std::vector<int64_t> all = positions.to_vector<int64_t>();
  for (int64_t i = 0; i < sequences.count(); ++i) {
    for (int64_t& place : std::span(all).subspan(sequences.start(i), sequences.length(i)))
      place += i * padded_length;
  }
  return Tensor::from(all);
}

bool TokenBatch::has_holes() const {
  for (int64_t i = 0; i < sequences.count(); ++i) {
    const std::span own(positions.data<int64_t>() + sequences.start(i), sequences.length(i));
    if (!own.empty() && own.back() - own.front() >= std::ssize(own)) return true;
  }
  return false;
}

TokenBatch TokenBatch::with_filler(int64_t count) const {
  const auto extended = [count](const Tensor& x) {
    std::vector<int64_t> values = x.to_vector<int64_t>();
    values.resize(values.size() + count, int64_t{values[0]});
    return values;
  };
  std::vector<int64_t> lengths(sequences.count() + 1, count);
  for (int64_t i = 0; i < sequences.count(); ++i) lengths[i] = sequences.length(i);
  return Packer{extended(ids), extended(type_ids), extended(positions), lengths}.finish();
}

TokenBatch TokenBatch::pack(std::span<const io::Encoding> texts) {
  Packer packer;
  for (const io::Encoding& text : texts) {
    require(text.type_ids.size() == text.ids.size(), "a text has {} ids but {} type ids",
            text.ids.size(), text.type_ids.size());
    packer.lengths.push_back(0);
    for (int64_t i = 0; i < std::ssize(text.ids); ++i)
      packer.add_token(text.ids[i], text.type_ids[i], i);
  }
  return packer.finish();
}

TokenBatch TokenBatch::from_padded(const PaddedInputs& inputs) {
  const auto& [given_ids, attention_mask, token_type_ids, position_ids, embeds] = inputs;
  require(given_ids.defined() != embeds.defined(), "pass either input_ids or inputs_embeds");
  require(!embeds.defined() || (embeds.rank() == 3 && is_floating(embeds.dtype())),
          "inputs_embeds must be floats of [batch, length, width]");
  const Tensor input_ids =
      embeds.defined() ? zeros(embeds.shape().without(2), {.dtype = DType::kInt64}) : given_ids;
  require(input_ids.rank() == 2 && input_ids.size(1) > 0 && is_integer(input_ids.dtype()),
          "input_ids must be integers of [batch, length], got {} of {}", input_ids.dtype(),
          input_ids.shape());
  require(!token_type_ids.defined() || is_integer(token_type_ids.dtype()),
          "token_type_ids must be integers, got {}", token_type_ids.dtype());
  for (const Tensor& other : {attention_mask, token_type_ids}) {
    require(!other.defined() || other.shape() == input_ids.shape(),
            "input_ids are {}, but attention_mask or token_type_ids is {}", input_ids.shape(),
            other.shape());
  }

  const int64_t length = input_ids.size(1);
  const auto row_of = [&]<class T>(const Tensor& x, int64_t row, T otherwise) {
    return x.defined() ? x.select(0, row).to_vector<T>() : std::vector<T>(length, otherwise);
  };
  Packer packer;
  for (int64_t row = 0; row < input_ids.size(0); ++row) {
    const auto ids = row_of(input_ids, row, int64_t{0});
    const auto types = row_of(token_type_ids, row, int64_t{0});
    const auto mask = row_of(attention_mask, row, 1.0);
    packer.lengths.push_back(0);
    for (int64_t i = 0; i < length; ++i) {
      require(mask[i] == 0 || mask[i] == 1, "attention_mask must hold 0 and 1, not {}", mask[i]);
      if (mask[i] == 1) packer.add_token(ids[i], types[i], i);
    }
    if (packer.lengths.back() == 0) packer.add_token(ids[0], types[0], 0);
  }

  TokenBatch batch = packer.finish();
  batch.padded_length = length;
  if (embeds.defined()) batch.embeddings = without_padding(batch, embeds);
  if (position_ids.defined()) {
    const Shape& shape = position_ids.shape();
    require(is_integer(position_ids.dtype()) &&
                (shape == input_ids.shape() || shape == Shape{1, length} || shape == Shape{length}),
            "position_ids must be integers of {} or [1, {}], got {} of {}", input_ids.shape(),
            length, position_ids.dtype(), shape);
    batch.position_ids =
        without_padding(batch, position_ids.to(Device()).broadcast_to(input_ids.shape())).value();
  }
  return batch;
}

Variable Trace::add_states(const TokenBatch& batch, const Variable& rows) {
  if (!wants_hidden_states) return rows;
  return without_padding(batch, hidden_states.emplace_back(with_padding(batch, rows)));
}

void Trace::add_attentions(const TokenBatch& batch, const Variable& rows) {
  attentions.push_back(transpose(with_padding(batch, rows), 1, 2));
}

}  // namespace tapegrad::models
