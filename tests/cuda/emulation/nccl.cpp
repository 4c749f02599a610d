// NCCL's sum, through files in the working folder. It is defined against NCCL's own header, and so
// also checks the backend's declarations of it.

#include <nccl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "emulation/gpu.h"

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

struct ncclComm {
  std::string name;
  int rank;
  int size;
  int device;
  int exchanges = 0;

  /// Every rank's values.
  template <class T>
  std::vector<std::vector<T>> exchange(const T* own, size_t count) {
    const std::string prefix = name + '.' + std::to_string(++exchanges) + '.';
    const auto bytes = static_cast<std::streamsize>(count * sizeof(T));
    const std::string file = prefix + std::to_string(rank);
    std::ofstream(file + ".part").write(reinterpret_cast<const char*>(own), bytes);
    std::filesystem::rename(file + ".part", file);

    std::vector<std::vector<T>> all(size, std::vector<T>(count));
    for (int other = 0; other < size; ++other) {
      const std::string theirs = prefix + std::to_string(other);
      while (!std::filesystem::exists(theirs)) std::this_thread::yield();
      emulation::expect(std::filesystem::file_size(theirs) == count * sizeof(T),
                        "the ranks' sums differ in size or order");
      std::ifstream(theirs).read(reinterpret_cast<char*>(all[other].data()), bytes);
    }
    return all;
  }

  template <class T>
  void sum(const void* in, void* out, size_t count) {
    const auto all = exchange(static_cast<const T*>(in), count);
    for (size_t i = 0; i < count; ++i) {
      T total = 0;
      for (const std::vector<T>& one : all) total += one[i];
      static_cast<T*>(out)[i] = total;
    }
  }
};

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "an emulated error"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::snprintf(id->internal, sizeof(id->internal), "nccl%d", getpid());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int size, ncclUniqueId id, int rank) {
  *comm = new ncclComm{id.internal, rank, size, emulation::current_device()};
  const auto devices = (*comm)->exchange(&(*comm)->device, 1);
  return std::ranges::count(devices, devices[rank]) == 1 ? ncclSuccess : ncclInvalidUsage;
}

ncclResult_t ncclAllReduce(const void* in, void* out, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  using namespace emulation;
  expect(op == ncclSum && comm->device == current_device() && is_on_current_device(in) &&
             is_on_current_device(out),
         "a sum's pointers are not on its communicator's GPU");
  enqueue(stream, [=] {
    switch (type) {
      case ncclFloat32: return comm->sum<float>(in, out, count);
      case ncclFloat64: return comm->sum<double>(in, out, count);
      case ncclInt32: return comm->sum<int32_t>(in, out, count);
      case ncclInt64: return comm->sum<int64_t>(in, out, count);
      default: expect(false, "a sum has an unknown type");
    }
  });
  return ncclSuccess;
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
