#pragma once

#include <filesystem>

#include "tapegrad/core/tensor.h"

namespace tapegrad::io {

/// F32, F16 and BF16 tensors arrive as float32; F64, I64, I32 and BOOL as they are. The whole
/// header is checked against the file's size before any tensor is allocated.
///
/// Tensors that need no conversion are views of the mapped file. Writing to them leaves it alone,
/// and it may be deleted or replaced; copy any that must outlast its being overwritten in place.
NamedTensors load_safetensors(const std::filesystem::path& path);

/// Writes atomically, with the metadata that Transformers expects. Tensors must be contiguous.
void save_safetensors(const std::filesystem::path& path, const NamedTensors& tensors);

/// The weights in a Transformers folder: model.safetensors or its shards, or else pytorch_model.bin
/// or its shards, whose tensors may be narrow or strided.
NamedTensors load_model_weights(const std::filesystem::path& folder);

}  // namespace tapegrad::io
