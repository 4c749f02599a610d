#include "tensors/model_weights.h"

#include "file.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

NamedTensors load_shards(const fs::path& folder, const WeightsFormat& format) {
  NamedTensors weights;
  for (const auto& [file, names] : read_shard_index(folder, format)) {
    const fs::path path = folder / file;
    NamedTensors shard = format.load(path);
    for (const std::string& name : names) {
      require(shard.contains(name), "{} lacks \"{}\", which the index places there", path, name);
    }
    weights.merge(shard);
    if (!shard.empty()) fail("{}: \"{}\" is in another shard too", path, shard.begin()->first);
  }
  return weights;
}

}  // namespace

ShardIndex read_shard_index(const fs::path& folder, const WeightsFormat& format) {
  const fs::path path = folder / format.index;
  const auto index = parse_json<SortedJson>(read_json_text(path), path);
  const auto weight_map = index.find("weight_map");
  require(weight_map != index.end() && weight_map->is_object() &&
              std::ranges::all_of(*weight_map, &SortedJson::is_string),
          "{} needs a weight_map from tensor names to file names", path);

  ShardIndex shards;
  for (const auto& [name, value] : weight_map->items()) {
    const auto& file = value.get_ref<const std::string&>();
    require(file.find('/') == std::string::npos && file.find('\0') == std::string::npos &&
                file.ends_with(format.extension),
            "{}: the shard \"{}\" is not a {} file in the model's own folder", path, file,
            format.extension);
    shards[file].push_back(name);
  }
  return shards;
}

NamedTensors load_model_weights(const fs::path& folder) {
  for (const WeightsFormat& format : kWeightsFormats) {
    if (file_exists(folder / format.file)) return format.load(folder / format.file);
    if (file_exists(folder / format.index)) return load_shards(folder, format);
  }
  fail<FileNotFoundError>("{} has no weights: neither {} nor {} is there", folder,
                          kWeightsFormats[0].file, kWeightsFormats[1].file);
}

}  // namespace tapegrad::io
