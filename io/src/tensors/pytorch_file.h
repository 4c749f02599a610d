#pragma once

#include <filesystem>

#include "tapegrad/core/tensor.h"

namespace tapegrad::io {

/// A state dict that torch.save wrote, as a zip file or in the format before PyTorch 1.6. Tensors
/// keep their dtypes and strides, and may share storage. Together they take no more memory than
/// the file.
NamedTensors load_pytorch_file(const std::filesystem::path& path);

}  // namespace tapegrad::io
