#include <cmath>

#include "tapegrad/core/require.h"
#include "tapegrad/io/files.h"
#include "tapegrad/io/json.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/models/log_mel.h"
#include "tapegrad/models/whisper.h"
#include "tapegrad/ops/loss.h"
#include "tapegrad/ops/views.h"

namespace tapegrad::models {
namespace {

using Whisper = WhisperForConditionalGeneration;

constexpr const char* kGenerationFile = "generation_config.json";

/// Sines, then cosines, whose periods grow by a factor of 10,000 across the columns.
Tensor sinusoids(const Shape& shape) {
  const int64_t half = std::max<int64_t>(shape[1] / 2, 2);
  std::vector<float> table;
  for (int64_t position = 0; position < shape[0]; ++position) {
    for (int64_t i = 0; i < shape[1]; ++i) {
      const double share = static_cast<double>(i % half) / static_cast<double>(half - 1);
      const double angle = static_cast<double>(position) * std::pow(1e4, -share);
      table.push_back(static_cast<float>(i < half ? std::sin(angle) : std::cos(angle)));
    }
  }
  return Tensor::from(table, shape);
}

Tensor fresh_weight(const std::string& name, const Shape& shape, const WhisperConfig& config) {
  if (shape.rank() == 1) return full(shape, name.ends_with("weight") ? 1 : 0);
  if (name == "model.encoder.embed_positions.weight") return sinusoids(shape);
  return normal(shape, 0, config.init_std);
}

}  // namespace

std::filesystem::path resolve_whisper(const std::string& name_or_path, io::HubOptions options) {
  options.parts.insert({io::ModelPart::kSpeechConfig, io::ModelPart::kCompanions});
  options.check_config = WhisperConfig::load;
  return io::resolve_model(name_or_path, options);
}

Whisper::WhisperForConditionalGeneration(WhisperConfig config, nn::Init init)
    : config_(std::move(config)), encoder_(config_), decoder_(config_) {
  register_module("model.encoder", encoder_);
  register_module("model.decoder", decoder_);
  if (init == nn::Init::kNone) return;
  for (const auto& [name, parameter] : named_parameters()) {
    kernels::copy_into(fresh_weight(name, parameter.shape(), config_), parameter.value());
  }
}

std::unique_ptr<Whisper> Whisper::from_pretrained(const std::string& name_or_path,
                                                  const Notify& notify, Purpose purpose) {
  const std::filesystem::path folder = resolve_whisper(name_or_path, {.notify = notify});
  return from_folder(folder, WhisperConfig::load(folder), notify, purpose);
}

std::unique_ptr<Whisper> Whisper::from_folder(const std::filesystem::path& folder,
                                              WhisperConfig config, const Notify& notify,
                                              Purpose purpose) {
  require_usual_preprocessor(folder, config.num_mel_bins);
  Weights weights(folder, purpose);
  // Transformers' WhisperModel saves the same tensors without the prefix.
  weights.rename([](const std::string& name) {
    return name.starts_with("encoder.") || name.starts_with("decoder.") ? "model." + name : name;
  });
  auto model = std::make_unique<Whisper>(std::move(config), nn::Init::kNone);
  weights.move_into(*model, "");
  weights.report_left_over("model.", notify);
  model->eval();

  model->companions_ = std::move(weights.companions());
  for (const char* name : kProcessorFiles) {
    if (exists(folder / name)) model->companions_.files[name] = io::read_json_text(folder / name);
  }
  model->generation_file_ = folder / kGenerationFile;
  if (std::filesystem::exists(model->generation_file_))
    model->generation_json_ = io::read_json_text(model->generation_file_);
  return model;
}

void Whisper::save_pretrained(const std::filesystem::path& folder) const {
  const io::FolderUpdate update(folder);
  save_weights(state_dict(), update);
  io::write_file(update / "config.json", config_.to_json());
  io::write_file(update / "preprocessor_config.json",
                 preprocessor_config(config_.num_mel_bins, config_.window()));
  companions_.save(update);
  if (generation_json_) {
    io::write_file(update / kGenerationFile, *generation_json_);
  } else {
    update.remove(kGenerationFile);
  }
  update.commit();
}

GenerationConfig Whisper::generation_config() const {
  if (!generation_json_) {
    fail<FileNotFoundError>("{} is missing; copy that of the model which this one was made from",
                            generation_file_);
  }
  return GenerationConfig::parse(*generation_json_, generation_file_, config_);
}

Tensor Whisper::teacher_inputs(const Tensor& labels) const {
  require(labels.rank() == 2 && is_integer(labels.dtype()),
          "the labels must be integers of [batch, length], not {} of {}", labels.shape(),
          labels.dtype());
  std::vector<int64_t> ids = labels.to_vector<int64_t>();
  for (int64_t i = std::ssize(ids) - 1; i >= 0; --i) {
    ids[i] = i % labels.size(1) == 0 ? config_.decoder_start_token_id : ids[i - 1];
    if (ids[i] == kIgnored) ids[i] = config_.pad_token_id;
  }
  return Tensor::from(ids, labels.shape());
}

Variable Whisper::loss(const Variable& logits, const Tensor& labels) {
  require(logits.rank() == 3 && labels.shape() == logits.shape().without(2),
          "labels of {} do not fit logits of {}", labels.shape(), logits.shape());
  return cross_entropy(reshape(logits, {labels.numel(), logits.size(2)}),
                       kernels::reshaped(labels, {labels.numel()}), {.ignore_index = kIgnored});
}

}  // namespace tapegrad::models
