#include "tapegrad/nn/embedding.h"

#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/ops/indexing.h"

namespace tapegrad::nn {

Embedding::Embedding(int64_t rows, int64_t width, const EmbeddingOptions& options)
    : weight_(Variable::parameter(options.init == Init::kRandom ? normal({rows, width}, 0, 1)
                                                                : Tensor::empty({rows, width}))),
      padding_index_(options.padding_index) {
  register_parameter("weight", weight_);
  if (!padding_index_) return;
  kernels::copy_into(zeros({}), weight_.value().select(0, *padding_index_));
  if (*padding_index_ < 0) *padding_index_ += rows;
}

Variable Embedding::operator()(const Tensor& ids) const {
  const Call call(*this);
  return embedding(weight_, ids, padding_index_);
}

}  // namespace tapegrad::nn
