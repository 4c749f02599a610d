#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tapegrad::io {

constexpr const char* kWeightsFile = "model.safetensors";
constexpr const char* kShardIndexFile = "model.safetensors.index.json";
constexpr const char* kPickledWeightsFile = "pytorch_model.bin";

/// The names of the tensors in each shard, by its file name, which cannot lead out of the folder.
using ShardIndex = std::map<std::string, std::vector<std::string>>;

ShardIndex read_shard_index(const std::filesystem::path& path);

/// Says how to convert `model`, a folder or a hub name with its `revision`, to safetensors.
[[noreturn]] void fail_on_pickled_weights(std::string_view model, std::string_view revision = {});

}  // namespace tapegrad::io
