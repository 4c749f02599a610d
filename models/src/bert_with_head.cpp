#include "tapegrad/models/bert_with_head.h"

#include <fmt/format.h>

#include "tapegrad/core/require.h"

namespace tapegrad::models {
namespace {

BertConfig with_architecture(BertConfig config, std::string_view kind) {
  config.architecture = fmt::format("{}{}", config.family->class_prefix, kind);
  return config;
}

}  // namespace

BertWithHead::BertWithHead(const BertConfig& config, std::string_view kind,
                           BertModel::Pooler pooler)
    : bert_(with_architecture(config, kind), nn::Init::kNone, pooler) {
  register_module(config.family->encoder, bert_);
}

void BertWithHead::load(BertWeights weights, Head head, std::string_view output_layer,
                        const Notify& notify) {
  const std::string encoder = fmt::format("{}.", config().family->encoder);
  const std::string output = fmt::format("{}.", output_layer);
  std::vector<std::string> started;
  for (const auto& [name, parameter] : named_parameters()) {
    const bool is_of_head = !name.starts_with(encoder) || name.starts_with(encoder + "pooler.");
    if (head == Head::kSaved || !is_of_head) continue;
    if (weights.contains(name) && !name.starts_with(output)) continue;
    weights.put(name, initial_weight(name, parameter.shape(), config()));
    if (name.ends_with(".weight")) started.push_back(name.substr(0, name.rfind('.')));
  }
  if (notify && !started.empty()) {
    notify(fmt::format("Starting a new head: {}", fmt::join(started, ", ")));
  }
  weights.move_into(*this, "");
  weights.report_unused(notify);
  bert_.companions_ = std::move(weights.companions());
  eval();
}

int64_t BertWithHead::saved_outputs(const BertConfig& config, const BertWeights& weights,
                                    std::string_view kind, std::string_view output_layer) {
  // The heads for texts and for tokens are both called "classifier".
  if (!config.architecture.empty() && !config.architecture.ends_with(kind)) return 0;
  const std::string name = fmt::format("{}.weight", output_layer);
  if (!weights.contains(name) || weights.shape_of(name).rank() != 2) return 0;
  return weights.shape_of(name).numel() / config.hidden_size > 0 ? weights.shape_of(name)[0] : 0;
}

std::vector<std::string> BertWithHead::labels_of(const BertConfig& config, int64_t outputs) {
  if (outputs > 0 && !config.labels.empty()) return config.labels;
  // Transformers leaves its default names out of config.json.
  std::vector<std::string> labels(outputs);
  for (int64_t id = 0; id < outputs; ++id) labels[id] = fmt::format("LABEL_{}", id);
  return labels;
}

void BertWithHead::fail_without_head(const std::string& name, std::string_view kind) {
  fail("{} has no head {}; fine-tune it first", name, kind);
}

void BertWithHead::save(const io::FolderUpdate& update) const {
  save_model(nn::merged_state_dict(*this), config(), update, bert_.companions());
}

void BertWithHead::save_pretrained(const std::filesystem::path& folder) const {
  save_model(nn::merged_state_dict(*this), config(), folder, bert_.companions());
}

}  // namespace tapegrad::models
