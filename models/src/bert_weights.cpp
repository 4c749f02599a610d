#include "tapegrad/models/bert_weights.h"

#include "tapegrad/core/require.h"
#include "tapegrad/io/files.h"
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
  options.parts.insert(io::ModelPart::kCompanions);
  options.check_config = BertConfig::load;
  return io::resolve_model(name_or_path, options);
}

BertWeights::BertWeights(const std::filesystem::path& folder, Purpose purpose)
    : Weights(folder, purpose), family_(BertConfig::load(folder).family) {
  rename([&](const std::string& stored) { return current_name(stored, *family_); });
}

void BertWeights::report_unused(const Notify& notify) const {
  report_left_over(fmt::format("{}.{}", family_->encoder, family_->layer.list), notify);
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

void save_model(NamedTensors weights, const BertConfig& config, const io::FolderUpdate& update,
                const io::CompanionFiles& companions) {
  companions.save(update);
  save_weights(std::move(weights), update);
  io::write_file(update / "config.json", config.to_json());
}

void save_model(const NamedTensors& weights, const BertConfig& config,
                const std::filesystem::path& folder, const io::CompanionFiles& companions) {
  const io::FolderUpdate update(folder);
  save_model(weights, config, update, companions);
  update.commit();
}

}  // namespace tapegrad::models
