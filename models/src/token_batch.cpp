#include "tapegrad/models/token_batch.h"

#include "tapegrad/core/require.h"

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

}  // namespace

bool TokenBatch::has_holes() const {
  for (int64_t i = 0; i < sequences.count(); ++i) {
    const std::span own(positions.data<int64_t>() + sequences.start(i), sequences.length(i));
    if (!own.empty() && own.back() - own.front() >= std::ssize(own)) return true;
  }
  return false;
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

TokenBatch TokenBatch::from_padded(const Tensor& input_ids, const Tensor& attention_mask,
                                   const Tensor& token_type_ids) {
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
  return packer.finish();
}

}  // namespace tapegrad::models
