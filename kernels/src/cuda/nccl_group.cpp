#include "cuda/nccl_group.h"

#include "cuda/nccl_library.h"

namespace tapegrad::kernels::cuda {
namespace {

const Nccl& nccl() {
  static const Nccl library;
  return library;
}

void check_nccl(Nccl::Status status, const char* action) {
  if (status == Nccl::kSuccess) return;
  fail<Error>("NCCL failed to {}: {}; {}", action, nccl().get_error_string(status),
              status == Nccl::kInvalidUsage ? "does each rank have a GPU of its own?"
                                            : "NCCL_DEBUG=WARN shows more");
}

Nccl::Type nccl_type(DType dtype) {
  switch (dtype) {
    case DType::kFloat32: return Nccl::kFloat32;
    case DType::kFloat64: return Nccl::kFloat64;
    case DType::kInt32: return Nccl::kInt32;
    case DType::kInt64: return Nccl::kInt64;
    default: fail("ranks cannot sum tensors of {}", dtype);
  }
}

}  // namespace

std::string NcclGroup::new_ticket() {
  Nccl::UniqueId id{};
  check_nccl(nccl().get_unique_id(&id), "start a group");
  return {id.bytes, sizeof(id.bytes)};
}

NcclGroup::NcclGroup(Device gpu, const std::string& ticket, int rank, int size)
    : context_(Context::of(gpu)) {
  Nccl::UniqueId id{};
  ticket.copy(id.bytes, sizeof(id.bytes));
  const DeviceScope scope(gpu.index());
  check_nccl(nccl().comm_init_rank(&communicator_, size, id, rank), "join the other ranks");
}

void NcclGroup::begin_sum(const Tensor& x) {
  std::byte* const data = x.storage()->mutable_data() + x.offset() * size_of(x.dtype());
  in_flight_.push_back(x);
  context_.sums().wait_for(context_.compute().stream());
  context_.sums().run(
      [&](cudaStream_t stream) {
        check_nccl(nccl().all_reduce(data, data, x.numel(), nccl_type(x.dtype()), Nccl::kSum,
                                     communicator_, stream),
                   "sum over the ranks");
      },
      "all-reduce", x.nbytes());
}

void NcclGroup::finish_sums() {
  if (in_flight_.empty()) return;
  context_.compute().stream().wait_for(context_.sums());
  in_flight_.clear();
}

}  // namespace tapegrad::kernels::cuda
