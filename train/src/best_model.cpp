#include "best_model.h"

#include <fmt/format.h>

#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::train {
namespace {

constexpr const char* kBestState = "best/state";
constexpr std::string_view kBestWeights = "best/model/";

void copy_to_host(const nn::Module& model, NamedTensors& copies) {
  for (const auto& [name, weight] : model.state_dict()) {
    Tensor& copy = copies[name];
    if (!copy.defined()) copy = Tensor::empty(weight.shape(), {.dtype = weight.dtype()});
    kernels::copy_into(weight.to(Device()), copy);
  }
}

void require_among(const std::string& metric, const std::vector<std::string>& names) {
  require(std::ranges::count(names, metric) > 0, "{} is {:?}, but must be one of {}",
          "metric_for_best_model"_option, metric, fmt::join(names, ", "));
}

}  // namespace

BestModel::BestModel(const Task& task, const TrainingOptions& options)
    : metric_(options.metric_for_best_model), patience_(options.early_stopping_patience) {
  const std::optional<ValidationSet> validation = task.validation_set();
  if (!validation)
    fail("{} and early stopping need validation data", "load_best_model_at_end"_option);
  if (metric_.starts_with("eval_")) metric_.erase(0, 5);
  if (!validation->metric_names.empty()) require_among(metric_, validation->metric_names);
  criterion_ = metric_ + " on " + validation->identity;
}

void BestModel::consider(int64_t step, const Metrics& metrics, const nn::Module& model) {
  std::vector<std::string> names;
  for (const auto& [name, value] : metrics) {
    if (name.starts_with("eval_")) names.push_back(name.substr(5));
  }
  require_among(metric_, names);
  const double sign = metric_.ends_with("loss") || metric_ == "perplexity" ? -1 : 1;
  const auto score = [&](const Metrics& line) { return sign * line.at("eval_" + metric_); };
  if (step_ > 0 && score(metrics) <= score(metrics_)) {
    ++no_better_;
    return;
  }
  step_ = step;
  metrics_ = metrics;
  no_better_ = 0;
  copy_to_host(model, weights_);
}

void BestModel::rescore(nn::Module& model, const std::function<void(Metrics&)>& validate) {
  NamedTensors current;
  copy_to_host(model, current);
  model.load_state_dict(weights_);
  validate(metrics_);
  model.load_state_dict(current);
  no_better_ = 0;
}

void BestModel::add_to(io::CheckpointFile& checkpoint) const {
  checkpoint.texts[kBestState] = io::Json{
      {"criterion", criterion_},
      {"step", step_},
      {"figures", metrics_},
      {"no_better", no_better_}}.dump(2);
  for (const auto& [name, weight] : weights_) {
    checkpoint.tensors[std::string(kBestWeights) + name] = weight;
  }
}

bool BestModel::take_from(io::CheckpointFile& checkpoint, const std::filesystem::path& source) try {
  if (!checkpoint.texts.contains(kBestState)) return false;
  const auto saved = io::parse_json<io::Json>(checkpoint.texts[kBestState], source);
  step_ = saved.at("step");
  metrics_ = saved.at("figures");
  no_better_ = saved.at("no_better");
  for (auto& [name, tensor] : checkpoint.tensors) {
    if (name.starts_with(kBestWeights))
      weights_[name.substr(kBestWeights.size())] = std::move(tensor);
  }
  return saved.at("criterion") == criterion_;
} catch (const io::Json::exception& error) {
  fail("{}: the best model's state is malformed: {}", source, error.what());
}

}  // namespace tapegrad::train
