#pragma once

// What we use of NCCL 2, declared here so that neither the build nor a single process needs it.
// The tests call a stand-in through these, which is defined against NCCL's own header.

#include <cuda_runtime_api.h>

#include "tapegrad/core/shared_library.h"

struct ncclComm;  // NOLINT(readability-identifier-naming)

namespace tapegrad::kernels::cuda {

struct Nccl {
  struct UniqueId {
    char bytes[128];
  };
  enum Status { kSuccess = 0, kInvalidUsage = 5 };
  enum Type { kInt32 = 2, kInt64 = 4, kFloat32 = 7, kFloat64 = 8 };
  enum Reduction { kSum = 0 };

  SharedLibrary library{"libnccl.so.2", RTLD_LOCAL, "several GPUs need NCCL"};

  const char* (*get_error_string)(Status) = library["ncclGetErrorString"];
  Status (*get_unique_id)(UniqueId*) = library["ncclGetUniqueId"];
  Status (*comm_init_rank)(ncclComm**, int size, UniqueId, int rank) = library["ncclCommInitRank"];
  Status (*all_reduce)(const void* in, void* out, size_t count, Type, Reduction, ncclComm*,
                       cudaStream_t) = library["ncclAllReduce"];
};

}  // namespace tapegrad::kernels::cuda
