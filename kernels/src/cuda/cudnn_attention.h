#pragma once

#include <optional>

#include "cuda/call.h"
#include "cuda/cudnn.h"
#include "tapegrad/kernels/arguments.h"

namespace tapegrad::kernels::cuda {

/// Attention in bfloat16 on cuDNN: on the packed sequences themselves where it can, as on Hopper,
/// and otherwise on padded copies, as for Ampere's backward.
class CudnnAttention {
 public:
  enum class Pass { kForward, kBackward };
  /// By role. Each is [tokens, heads, size], the log-sum-exp with a size of 1.
  using Tensors = std::array<Tensor, cudnn::kRoles>;

  /// Nothing, if cuDNN cannot compute it. It draws dropout masks of its own, so with dropout it
  /// takes both passes or neither.
  static std::optional<CudnnAttention> find(const Attention& attention, const AttentionOperands& in,
                                            Pass pass);

  /// What cuDNN is asked for. Counts and lengths are rounded up, so that few graphs are needed.
  static cudnn::Problem describe(const Attention& attention, const AttentionOperands& in, Pass pass,
                                 bool packed);

  void run(const Attention& attention, Tensors tensors) const;

 private:
  CudnnAttention(const cudnn::Problem& problem, const cudnn::Graph& graph)
      : problem_(problem), graph_(&graph) {}

  cudnn::Problem problem_;
  const cudnn::Graph* graph_;
};

}  // namespace tapegrad::kernels::cuda
