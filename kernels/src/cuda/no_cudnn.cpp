// For a build without cuDNN, in which our own kernels compute all attention.

#include "cuda/cudnn.h"

namespace tapegrad::kernels::cuda::cudnn {

std::unique_ptr<Graph> build(const Problem& /*problem*/, std::string_view /*described_gpu*/) {
  return nullptr;
}

}  // namespace tapegrad::kernels::cuda::cudnn
