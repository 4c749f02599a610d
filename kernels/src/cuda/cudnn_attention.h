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

  /// Nothing, if cuDNN cannot compute it; for bfloat16, each reason is then printed once. cuDNN
  /// draws dropout masks of its own, so with dropout it takes both passes or neither.
  static std::optional<CudnnAttention> find(const Attention& attention, const AttentionOperands& in,
                                            Pass pass);

  /// What cuDNN is asked for. Sizes are rounded up, so that few graphs are needed.
  static cudnn::Problem describe(const Attention& attention, const AttentionOperands& in, Pass pass,
                                 bool packed);

  void run(Tensors tensors) const;

 private:
  CudnnAttention(Attention attention, const cudnn::Problem& problem, const cudnn::Graph& graph)
      : attention_(std::move(attention)), problem_(problem), graph_(&graph) {}

  void run_packed(Tensors tensors) const;
  void run_padded(const Tensors& tensors) const;
  void execute(Call& call, const std::array<void*, cudnn::kRoles>& data) const;

  Attention attention_;
  cudnn::Problem problem_;
  const cudnn::Graph* graph_;
};

}  // namespace tapegrad::kernels::cuda
