#include "tapegrad/models/encoder_model.h"

#include <fmt/format.h>

#include "tapegrad/core/require.h"
#include "tapegrad/io/files.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/models/reranker.h"
#include "tapegrad/ops/indexing.h"

namespace tapegrad::models {
namespace {

/// Whether Transformers would call it a model without a head.
bool is_bare(HeadKind kind) { return kind == HeadKind::kNone || is_made_of_modules(kind); }

/// Checks that the config suits the head, and drops what another kind of head left in it.
ModelConfig config_for_head(ModelConfig config, HeadKind kind, nn::Init init) {
  config.architecture = fmt::format("{}{}", config.spec().class_prefix, class_suffix(kind));
  const size_t labels = config.labels.size();
  if (kind == HeadKind::kSequenceClassification) {
    const std::string type = config.effective_problem_type();
    // Calling a saved reranker a regression would change its scores; see score_activation.
    if (labels != 1 || init == nn::Init::kRandom) config.problem_type = type;
    require(type == kSingleLabel || type == kMultiLabel || type == kRegression,
            "the problem_type {:?} is not supported", type);
    require(labels >= (type == kSingleLabel ? 2U : 1U), "a head for {} cannot have {} labels", type,
            labels);
  } else if (kind != HeadKind::kNone && kind != HeadKind::kScoreModules) {
    config.problem_type.clear();
    if (!has_labels(kind)) config.labels.clear();
    require(!has_labels(kind) || labels >= 2, "a head for tokens needs at least two labels, got {}",
            labels);
  }
  require(kind != HeadKind::kMaskedLm || config.tie_word_embeddings,
          "a masked LM without tie_word_embeddings is not supported");
  return config;
}

bool uses_pooler(const std::vector<HeadLayer>& head) {
  return std::ranges::count(head, HeadLayer::Kind::kPooler, &HeadLayer::kind) > 0;
}

/// `find` gives a parameter by its name, or an undefined tensor.
bool is_mean_layer(const NamedTensors& mean,
                   const std::function<Tensor(const std::string&)>& find) {
  return !mean.empty() && std::ranges::all_of(mean, [&](const auto& expected) {
    const Tensor found = find(expected.first);
    return found.defined() && found.shape() == expected.second.shape() &&
           found.to_vector<float>() == expected.second.template to_vector<float>();
  });
}

void drop_mean_layer(ModelConfig& config, Weights& weights) {
  const NamedTensors mean = config.encoder->mean_layer();
  if (!is_mean_layer(mean, std::bind_front(&Weights::find, &weights))) return;
  for (const auto& [name, tensor] : mean) weights.erase(name);
  config.encoder = config.encoder->with_more_layers(-1);
}

void add_mean_layer(ModelConfig& config, Weights& weights) {
  auto deeper = config.encoder->with_more_layers(1);
  require(deeper != nullptr, "this {} model cannot have the layer that {} mean_probe adds",
          config.spec().model_type, "head_init"_option);
  config.encoder = std::move(deeper);
  for (const auto& [name, tensor] : config.encoder->mean_layer()) weights.put(name, tensor);
}

}  // namespace

Variable Encoder::pool(const Variable& first_token_states) const {
  require(pooler() != nullptr, "this model was saved without a pooler");
  const Call call(*this);
  return (*pooler())(first_token_states);
}

Variable Encoder::pooled_states(const TokenBatch& batch, Pooling pooling) const {
  if (pooling == Pooling::kFirst) return first_token_states(batch);
  return models::pool(pooling, {(*this)(batch), batch.sequences});
}

EncoderModel::EncoderModel(ModelConfig config, HeadKind kind, nn::Init init, bool with_pooler)
    : config_(config_for_head(std::move(config), kind, init)),
      kind_(kind),
      head_layers_(config_.encoder->head(is_bare(kind) ? HeadKind::kNone : kind,
                                         std::ssize(config_.labels))),
      encoder_(
          config_.encoder->make_encoder(is_bare(kind) ? with_pooler : uses_pooler(head_layers_))),
      head_(head_layers_, *encoder_, config_.spec().hidden_size) {
  register_module(is_bare(kind) ? "" : std::string(config_.spec().name), *encoder_);
  register_module("", head_);
  if (init == nn::Init::kNone) return;
  for (const auto& [name, parameter] : named_parameters()) {
    kernels::copy_into(config_.encoder->initial_weight(name, parameter.shape()), parameter.value());
  }
}

std::unique_ptr<EncoderModel> EncoderModel::load(ModelFolder folder, HeadKind kind,
                                                 HeadWeights head, const Notify& notify) {
  auto& [path, config, weights, sentence] = folder;
  const bool is_new = kind != HeadKind::kNone && head != HeadWeights::kSaved;
  if (kind == HeadKind::kNone || is_new) forget_reranker(config, weights.companions());
  if (is_new && config.architecture.ends_with(class_suffix(HeadKind::kSequenceClassification)))
    drop_mean_layer(config, weights);
  if (head == HeadWeights::kNewOnMean) add_mean_layer(config, weights);
  if (kind == HeadKind::kSequenceClassification && is_new) {
    config.problem_type = config.effective_problem_type();
    if (config.problem_type == kRegression) declare_raw_scores(config, weights.companions());
  }

  const std::string prefix = fmt::format("{}.", config.spec().name);
  auto model = std::make_unique<EncoderModel>(config, kind, nn::Init::kNone,
                                              weights.contains(prefix + "pooler.dense.weight"));
  if (is_new && !is_bare(kind)) model->start_new_head(weights, notify);
  weights.move_into(*model, is_bare(kind) ? prefix : "");
  if (is_made_of_modules(kind)) {
    model->register_module("", model->modules_.emplace(sentence, config.spec().hidden_size, path));
    require(kind == HeadKind::kEmbedding || model->modules_->dimension() == 1,
            "{}: a reranker's modules must give one score", path);
  }
  weights.report_left_over(prefix + std::string(config.spec().layers), notify);
  model->companions_ = std::move(weights.companions());
  model->eval();
  return model;
}

std::unique_ptr<EncoderModel> EncoderModel::from_pretrained(const std::string& name_or_path,
                                                            HeadKind kind, const Notify& notify,
                                                            Purpose purpose) {
  ModelFolder folder = ModelFolder::open(name_or_path, {.notify = notify}, purpose);
  if (kind != HeadKind::kNone) {
    const std::optional<SavedHead> head = folder.saved_head(kind);
    if (!head) fail("{} has no head {}; fine-tune it first", name_or_path, class_suffix(kind));
    folder.config.labels = head->labels;
  }
  return load(std::move(folder), kind, HeadWeights::kSaved, notify);
}

std::unique_ptr<EncoderModel> EncoderModel::clone() const {
  auto copy = std::make_unique<EncoderModel>(config_, kind_, nn::Init::kNone,
                                             encoder_->pooler() != nullptr);
  const std::vector<Variable> own = parameters();
  const std::vector<Variable> twins = copy->parameters();
  require(own.size() == twins.size(), "a model with adapters or modules cannot be copied");
  copy->to(own[0].dtype());
  copy->to(own[0].device());
  for (size_t i = 0; i < own.size(); ++i) {
    // Weights that share a storage go on doing so. Only a resized one has another shape.
    if (twins[i].shape() == own[i].shape()) {
      kernels::copy_into(own[i].value(), twins[i].value());
    } else {
      twins[i].set_value(kernels::clone(own[i].value()));
    }
    twins[i].set_requires_grad(own[i].requires_grad());
  }
  copy->train(training());
  copy->encoder_->train(encoder_->training());
  copy->encoder_->set_gradient_checkpointing(encoder_->gradient_checkpointing());
  copy->companions_ = companions_;
  return copy;
}

void EncoderModel::start_new_head(Weights& weights, const Notify& notify) const {
  const std::string encoder = fmt::format("{}.", config_.spec().name);
  const std::string output = output_layer(head_layers_) + '.';
  std::vector<std::string> started;
  for (const auto& [name, parameter] : named_parameters()) {
    if (name.starts_with(encoder) && !name.starts_with(encoder + "pooler.")) continue;
    if (weights.contains(name) && !name.starts_with(output)) continue;
    weights.put(name, config_.encoder->initial_weight(name, parameter.shape()));
    if (name.ends_with(".weight")) started.push_back(name.substr(0, name.rfind('.')));
  }
  if (notify && !started.empty())
    notify(fmt::format("Starting a new head: {}", fmt::join(started, ", ")));
}

Variable EncoderModel::operator()(const TokenBatch& batch) const {
  const Call call(*this);
  if (modules_) return (*modules_)(*encoder_, batch);
  return head_(kind_ == HeadKind::kSequenceClassification
                   ? encoder_->pooled_states(batch, config_.spec().pooling)
                   : (*encoder_)(batch));
}

Variable EncoderModel::at_tokens(const TokenBatch& batch, const Tensor& wanted) const {
  const Call call(*this);
  return head_(index_select((*encoder_)(batch), 0, wanted));
}

void EncoderModel::freeze_mean_layer() const {
  if (kind_ != HeadKind::kSequenceClassification) return;
  const NamedTensors mean = config_.encoder->mean_layer();
  NamedTensors own = state_dict();
  if (!is_mean_layer(mean, [&](const std::string& name) { return own[name]; })) return;
  for (const auto& [name, parameter] : named_parameters()) {
    if (mean.contains(name)) parameter.set_requires_grad(false);
  }
}

std::map<std::string, NamedTensors> EncoderModel::module_files() const {
  return modules_ ? modules_->files() : std::map<std::string, NamedTensors>();
}

void EncoderModel::save(const io::FolderUpdate& update, io::CompanionFiles companions) const {
  NamedTensors weights = nn::merged_state_dict(*this);
  if (modules_) {
    for (const auto& [name, parameter] : modules_->named_parameters()) weights.erase(name);
  }
  const auto files = module_files();
  for (const auto& [file, tensors] : files) companions.leave_to_caller(file);
  save_model(std::move(weights), config_, companions, update);
  for (const auto& [file, tensors] : files) save_weights(tensors, update, file);
}

void EncoderModel::save_pretrained(const std::filesystem::path& folder) const {
  const io::FolderUpdate update(folder);
  save(update, companions_);
  update.commit();
}

void save_model(NamedTensors weights, const ModelConfig& config,
                const io::CompanionFiles& companions, const io::FolderUpdate& update) {
  companions.save(update);
  save_weights(std::move(weights), update);
  io::write_file(update / "config.json", config.to_json());
}

}  // namespace tapegrad::models
