// cuDNN has a module of its own, so that all else works where it is missing.

#include "cuda/cudnn.h"
#include "tapegrad/core/shared_library.h"

namespace tapegrad::kernels::cuda::cudnn {

const Library& library() try {
  static const decltype(&tapegrad_cudnn_module_1) entry =
      SharedLibrary(path_beside(reinterpret_cast<const void*>(&library), "libtapegrad_cudnn.so"),
                    RTLD_LOCAL, "cuDNN cannot be loaded")["tapegrad_cudnn_module_1"];
  return *entry();
} catch (const ValueError& missing) {
  throw Refusal(missing.what());
}

}  // namespace tapegrad::kernels::cuda::cudnn
