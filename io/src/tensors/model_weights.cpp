#include "tensors/model_weights.h"

#include "file.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"
#include "tapegrad/io/safetensors.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

NamedTensors load_shards(const fs::path& index) {
  NamedTensors weights;
  for (const auto& [file, names] : read_shard_index(index)) {
    const fs::path path = index.parent_path() / file;
    NamedTensors shard = load_safetensors(path);
    for (const std::string& name : names) {
      require(shard.contains(name), "{} lacks \"{}\", which the index places there", path, name);
    }
    weights.merge(shard);
    if (!shard.empty()) fail("{}: \"{}\" is in another shard too", path, shard.begin()->first);
  }
  return weights;
}

/// `text` as one word of a POSIX shell, in which nothing is expanded.
std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char character : text) {
    if (character == '\'') {
      word += R"('\'')";
    } else {
      word += character;
    }
  }
  return word + '\'';
}

}  // namespace

ShardIndex read_shard_index(const fs::path& path) {
  const auto index = parse_json<SortedJson>(read_json_text(path), path);
  const auto weight_map = index.find("weight_map");
  require(weight_map != index.end() && weight_map->is_object() &&
              std::ranges::all_of(*weight_map, &SortedJson::is_string),
          "{} needs a weight_map from tensor names to file names", path);

  ShardIndex shards;
  for (const auto& [name, value] : weight_map->items()) {
    const auto& file = value.get_ref<const std::string&>();
    require(file.find('/') == std::string::npos && file.find('\0') == std::string::npos &&
                file.ends_with(".safetensors"),
            "{}: the shard \"{}\" is not a .safetensors file in the model's own folder", path,
            file);
    shards[file].push_back(name);
  }
  return shards;
}

void fail_on_pickled_weights(std::string_view model, std::string_view revision) {
  constexpr std::string_view kScript =
      "import os, shutil, sys, huggingface_hub as h, transformers as t; m, *r = sys.argv[1:]; "
      "m = m if os.path.isdir(m) else h.snapshot_download(m, revision=r[0], "
      "ignore_patterns=['*.h5', '*.msgpack', '*.ot', '*.onnx', 'openvino/*']); "
      "shutil.copytree(m, 'converted', ignore=shutil.ignore_patterns('.*')); "
      "c = t.AutoConfig.from_pretrained(m); "
      "getattr(t, (c.architectures or ['AutoModel'])[0]).from_pretrained(m)"
      ".save_pretrained('converted'); "
      "t.AutoTokenizer.from_pretrained(m).save_pretrained('converted'); "
      "os.remove('converted/pytorch_model.bin')";
  fail(
      "{} has its weights only as pytorch_model.bin, a Python pickle. Convert it once, into the "
      "new "
      "folder ./converted: python -c \"{}\" {}{}",
      model, kScript, shell_word(model), revision.empty() ? "" : ' ' + shell_word(revision));
}

NamedTensors load_model_weights(const fs::path& folder) {
  if (file_exists(folder / kWeightsFile)) return load_safetensors(folder / kWeightsFile);
  if (file_exists(folder / kShardIndexFile)) return load_shards(folder / kShardIndexFile);
  if (file_exists(folder / kPickledWeightsFile)) fail_on_pickled_weights(folder.native());
  fail<FileNotFoundError>("{} has no weights: neither {} nor {} is there", folder, kWeightsFile,
                          kShardIndexFile);
}

}  // namespace tapegrad::io
