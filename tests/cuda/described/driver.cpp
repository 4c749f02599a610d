// cuDNN loads each kernel that it has compiled into the driver. This one takes them and has no GPU.

#include <cstddef>

// NOLINTBEGIN(readability-identifier-naming)

namespace {

constexpr int kNoDriver = 34;  // CUDA_ERROR_STUB_LIBRARY

int give_handle(const void** handle) {
  static const std::byte something{};
  *handle = &something;
  return 0;
}

}  // namespace

extern "C" {
int cuLibraryLoadData(const void** library) { return give_handle(library); }
int cuLibraryGetKernel(const void** kernel) { return give_handle(kernel); }
int cuKernelGetFunction(const void** function) { return give_handle(function); }
int cuKernelSetAttribute() { return 0; }
int cuFuncSetAttribute() { return 0; }
int cuKernelGetAttribute() { return 0; }
int cuLibraryUnload() { return 0; }

// cuDNN needs these to exist.
int cuCtxGetCurrent() { return kNoDriver; }
int cuCtxGetLimit() { return kNoDriver; }
int cuCtxPopCurrent() { return kNoDriver; }
int cuCtxPushCurrent() { return kNoDriver; }
int cuDeviceGet() { return kNoDriver; }
int cuDeviceGetCount() { return kNoDriver; }
int cuDriverGetVersion() { return kNoDriver; }
int cuGetErrorName() { return kNoDriver; }
int cuGetErrorString() { return kNoDriver; }
int cuLaunchCooperativeKernel() { return kNoDriver; }
int cuLaunchKernel() { return kNoDriver; }
int cuLaunchKernelEx() { return kNoDriver; }
int cuLibraryLoadFromFile() { return kNoDriver; }
int cuLinkAddData() { return kNoDriver; }
int cuLinkComplete() { return kNoDriver; }
int cuLinkCreate() { return kNoDriver; }
int cuLinkDestroy() { return kNoDriver; }
int cuOccupancyMaxPotentialClusterSize() { return kNoDriver; }
int cuStreamGetCtx() { return kNoDriver; }
}

// NOLINTEND(readability-identifier-naming)
