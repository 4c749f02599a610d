#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "tapegrad/io/safetensors.h"
#include "tensors/pytorch_file.h"

namespace tapegrad::io {

/// A way in which a model folder holds its weights: in one file, or in shards with an index.
struct WeightsFormat {
  const char* file;
  const char* index;
  const char* extension;
  NamedTensors (*load)(const std::filesystem::path&);
};

/// In the order of preference.
inline constexpr std::array kWeightsFormats{
    WeightsFormat{"model.safetensors", "model.safetensors.index.json", ".safetensors",
                  load_safetensors},
    WeightsFormat{"pytorch_model.bin", "pytorch_model.bin.index.json", ".bin", load_pytorch_file}};

/// The names of the tensors in each shard, by its file name, which cannot lead out of the folder.
using ShardIndex = std::map<std::string, std::vector<std::string>>;

ShardIndex read_shard_index(const std::filesystem::path& folder, const WeightsFormat& format);

}  // namespace tapegrad::io
