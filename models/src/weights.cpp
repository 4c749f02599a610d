#include "tapegrad/models/weights.h"

#include <set>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/io/safetensors.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/precision.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/nn/linear.h"

namespace tapegrad::models {
namespace {

std::set<const void*> matrices_of_linear_layers(const nn::Module& module) {
  std::set<const void*> matrices;
  module.for_each_module([&](const std::string& /*path*/, const nn::Module& part) {
    if (const auto* layer = dynamic_cast<const nn::Linear*>(&part))
      matrices.insert(layer->weight().identity());
  });
  return matrices;
}

}  // namespace

Weights::Weights(const std::filesystem::path& folder, Purpose purpose)
    : folder_(folder),
      purpose_(purpose),
      tensors_(io::load_model_weights(folder)),
      companions_(io::CompanionFiles::read(folder)) {}

void Weights::rename(const std::function<std::string(const std::string&)>& new_name) {
  for (auto& [stored, tensor] : std::exchange(tensors_, {})) {
    const std::string name = new_name(stored);
    require(tensors_.emplace(name, std::move(tensor)).second,
            "{}: the weights have {} twice, under different names", folder_, name);
  }
}

void Weights::move_into(nn::Module& module, const std::string& prefix) {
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
  const std::set<const void*> matrices = matrices_of_linear_layers(module);
  const Precision precision = PrecisionScope::current();
  // Most of the time goes into the first touch of each page. A whole tensor for each thread keeps
  // them from waiting for the same one.
  parallel_for(std::ssize(saved), 1, [&](int64_t i, int64_t /*end*/) {
    const std::string name = prefix + parameters[i].first;
    const Variable& parameter = parameters[i].second;
    const Tensor tensor = std::move(saved[i]);
    const bool stays_mapped = purpose_ == Purpose::kInference &&
                              matrices.contains(parameter.identity()) &&
                              tensor.dtype() == parameter.dtype();
    if (stays_mapped) {
      parameter.set_value(tensor);
    } else {
      kernels::copy_into(tensor, parameter.value());
    }
    require(kernels::all_finite(parameter.value()),
            "{}: {} holds a NaN, or a number that overflows", folder_, name);
    // Its first use packs it. From then on nothing reads the file, which may be overwritten.
    const PrecisionScope scope(precision);
    if (stays_mapped) linear(zeros({tensor.size(1)}), tensor);
  });
}

void Weights::report_left_over(const std::string& prefix, const Notify& notify) const {
  const auto first = tensors_.lower_bound(prefix);
  if (notify && first != tensors_.end() && first->first.starts_with(prefix)) {
    notify(fmt::format("{}: config.json leaves some weights unused, such as {}", folder_,
                       first->first));
  }
}

void save_weights(NamedTensors weights, const io::FolderUpdate& update, const std::string& file) {
  for (auto& [name, tensor] : weights) tensor = tensor.to(Device());
  io::save_safetensors(update / file, weights);
}

}  // namespace tapegrad::models
