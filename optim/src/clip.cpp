#include "tapegrad/optim/clip.h"

#include <cmath>
#include <unordered_set>

#include "tapegrad/core/instrument.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::optim {

Tensor clip_grad_norm_(const std::vector<Variable>& parameters, double max_norm) {
  require(max_norm >= 0, "clip_grad_norm_: max_norm must not be negative, got {}", max_norm);
  const OriginScope origin("", Pass::kUpdate);
  const Op op("clip_grad_norm");
  std::vector<Gradient*> grads;
  std::unordered_set<const void*> seen;
  std::vector<Tensor> sums;
  for (const Variable& parameter : parameters) {
    Gradient& grad = parameter.grad();
    if (!grad.defined() || !seen.insert(parameter.identity()).second) continue;
    grads.push_back(&grad);
    sums.push_back(kernels::reduce(kernels::Reduction::kSumOfSquares, grad.values()));
  }
  // Only now, since reading the first waits for a GPU.
  double squares = 0;
  for (size_t i = 0; i < grads.size(); ++i) {
    const double scale = grads[i]->pending_scale().defined() ? grads[i]->pending_scale().item() : 1;
    squares += scale * scale * sums[i].item();
  }

  constexpr TensorOptions kScalar{.dtype = DType::kFloat64};
  const double norm = std::sqrt(squares);
  if (const double factor = max_norm / (norm + 1e-6); factor < 1) {
    for (Gradient* grad : grads) grad->scale_by(full({}, factor, kScalar));
  }
  return full({}, norm, kScalar);
}

}  // namespace tapegrad::optim
