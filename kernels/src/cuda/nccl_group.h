#pragma once

#include "cuda/context.h"

struct ncclComm;  // NOLINT(readability-identifier-naming)

namespace tapegrad::kernels::cuda {

/// Like a Context, its communicator is never destroyed.
class NcclGroup final : public GpuGroup {
 public:
  static std::string new_ticket();
  NcclGroup(Device gpu, const std::string& ticket, int rank, int size);

  void begin_sum(const Tensor& x) override;
  void finish_sums() override;

 private:
  Context& context_;
  ncclComm* communicator_ = nullptr;
  /// The arena reuses a block in the compute stream's order, which the sums are not yet part of.
  std::vector<Tensor> in_flight_;
};

}  // namespace tapegrad::kernels::cuda
