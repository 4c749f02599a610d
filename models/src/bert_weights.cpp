#include "tapegrad/models/bert_weights.h"

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/io/files.h"
#include "tapegrad/io/safetensors.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::models {
namespace {

std::string current_name(std::string name, const Family& family) {
  if (name.starts_with("embeddings.") || name.starts_with(family.layer.list) ||
      name.starts_with("pooler.")) {
    name = fmt::format("{}.{}", family.encoder, name);
  }
  const size_t last = name.rfind('.') + 1;
  if (name.ends_with("LayerNorm.gamma")) name.replace(last, std::string::npos, "weight");
  if (name.ends_with("LayerNorm.beta")) name.replace(last, std::string::npos, "bias");
  return name;
}

}  // namespace

std::filesystem::path resolve_bert(const std::string& name_or_path, io::HubOptions options) {
  options.check_config = BertConfig::load;
  return io::resolve_model(name_or_path, options);
}

BertWeights::BertWeights(const std::filesystem::path& folder, Purpose purpose)
    : folder_(folder),
      family_(BertConfig::load(folder).family),
      encoder_(fmt::format("{}.", family_->encoder)),
      purpose_(purpose) {
  for (auto& [stored, tensor] : io::load_model_weights(folder)) {
    const std::string name = current_name(stored, *family_);
    require(tensors_.emplace(name, std::move(tensor)).second,
            "{}: the weights have {} twice, under different names", folder, name);
  }
}

void BertWeights::move_into(nn::Module& module, const std::string& prefix) {
  const auto parameters = module.named_parameters();
  std::vector<Tensor> saved;
  for (const auto& [short_name, parameter] : parameters) {
    const std::string name = prefix + short_name;
    const auto entry = tensors_.extract(name);
    require(!entry.empty(), "{}: the weights lack {}", folder_, name);
    const Tensor& tensor = saved.emplace_back(entry.mapped());
    require(tensor.shape() == parameter.shape(), "{}: {} is {}, but config.json asks for {}",
            folder_, name, tensor.shape(), parameter.shape());
    require(is_floating(tensor.dtype()), "{}: {} is of {}, not floating point", folder_, name,
            tensor.dtype());
  }

  const Recording paused(nullptr);
  // Most of the time goes into the first touch of each page. A whole tensor for each thread keeps
  // them from waiting for the same one.
  parallel_for(std::ssize(saved), 1, [&](int64_t i, int64_t /*end*/) {
    const std::string name = prefix + parameters[i].first;
    const Variable& parameter = parameters[i].second;
    const Tensor tensor = std::move(saved[i]);
    const bool stays_mapped = purpose_ == Purpose::kInference && tensor.rank() == 2 &&
                              tensor.dtype() == parameter.dtype() &&
                              !name.starts_with(encoder_ + "embeddings.");
    if (stays_mapped) {
      parameter.set_value(tensor);
    } else {
      kernels::copy_into(tensor, parameter.value());
    }
    require(kernels::all_finite(parameter.value()),
            "{}: {} holds a NaN, or a number that overflows", folder_, name);
    // Its first use packs it. From then on nothing reads the file, which may be overwritten.
    if (stays_mapped) linear(zeros({tensor.size(1)}), tensor);
  });
}

void BertWeights::report_unused(const Notify& notify) const {
  const std::string layers = encoder_ + family_->layer.list;
  const auto first = tensors_.lower_bound(layers);
  if (notify && first != tensors_.end() && first->first.starts_with(layers)) {
    notify(fmt::format("{}: config.json leaves some encoder weights unused, such as {}", folder_,
                       first->first));
  }
}

Tensor initial_weight(const std::string& name, const Shape& shape, const BertConfig& config) {
  if (shape.rank() == 1) return full(shape, name.ends_with("weight") ? 1 : 0);
  Tensor matrix = normal(shape, 0, config.initializer_range);
  const bool has_padding_row =
      name.ends_with("word_embeddings.weight") || (config.family->counts_positions_from_padding &&
                                                   name.ends_with("position_embeddings.weight"));
  if (config.pad_token_id && has_padding_row) {
    kernels::copy_into(zeros({}), matrix.select(0, *config.pad_token_id));
  }
  return matrix;
}

void initialize_weights(nn::Module& module, const BertConfig& config) {
  for (const auto& [name, parameter] : module.named_parameters()) {
    kernels::copy_into(initial_weight(name, parameter.shape(), config), parameter.value());
  }
}

void save_model(NamedTensors weights, const BertConfig& config, const io::FolderUpdate& update) {
  for (auto& [name, tensor] : weights) tensor = tensor.to(Device());
  io::save_safetensors(update / "model.safetensors", weights);
  io::write_file(update / "config.json", config.to_json());
}

void save_model(const NamedTensors& weights, const BertConfig& config,
                const std::filesystem::path& folder) {
  const io::FolderUpdate update(folder);
  save_model(weights, config, update);
  update.commit();
}

}  // namespace tapegrad::models
