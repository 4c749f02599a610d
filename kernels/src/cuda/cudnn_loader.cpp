// cuDNN has a module of its own, so that all else works where it is missing. The run path of the
// caller leads to it.

#include "cuda/cudnn.h"
#include "tapegrad/core/shared_library.h"

namespace tapegrad::kernels::cuda::cudnn {

const Library& library() try {
  static const decltype(&tapegrad_cudnn_module_1) entry = SharedLibrary(
      "libtapegrad_cudnn.so", RTLD_LOCAL, "cuDNN cannot be loaded")["tapegrad_cudnn_module_1"];
  return *entry();
} catch (const ValueError& missing) {
  throw Refusal(missing.what());
}

}  // namespace tapegrad::kernels::cuda::cudnn
