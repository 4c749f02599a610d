#include "tapegrad/train/checkpoint.h"

#include "tapegrad/core/random.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::train {
namespace {

optim::Optimizer::NameOf names_in(const nn::Module& model) {
  std::unordered_map<const void*, std::string> names;
  for (const auto& [name, parameter] : model.named_parameters()) names[parameter.identity()] = name;
  return [names](const Variable& parameter) {
    require(names.contains(parameter.identity()),
            "the optimizer has a parameter of {} that is not in the model", parameter.shape());
    return names.at(parameter.identity());
  };
}

void put_group(NamedTensors& all, const std::string& group, const NamedTensors& tensors) {
  for (const auto& [name, tensor] : tensors)
    all[group + name] = kernels::contiguous(tensor).to(Device());
}

NamedTensors take_group(NamedTensors& all, const std::string& group) {
  NamedTensors tensors;
  for (auto& [name, tensor] : all) {
    if (name.starts_with(group)) tensors[name.substr(group.size())] = std::move(tensor);
  }
  return tensors;
}

}  // namespace

io::CheckpointFile capture(const nn::Module& model, const optim::Optimizer* optimizer) {
  io::CheckpointFile checkpoint;
  put_group(checkpoint.tensors, "model/", model.state_dict());
  if (optimizer != nullptr)
    put_group(checkpoint.tensors, "optimizer/", optimizer->state_dict(names_in(model)));
  const RandomState random = random_state();
  checkpoint.tensors["random"] =
      Tensor::from<int64_t>({static_cast<int64_t>(random.seed), random.step, random.site});
  return checkpoint;
}

void restore(io::CheckpointFile checkpoint, nn::Module& model, optim::Optimizer* optimizer) {
  const Tensor saved_random = checkpoint.tensors["random"];
  require(saved_random.shape() == Shape{3}, "the checkpoint has no random state");
  const NamedTensors weights = take_group(checkpoint.tensors, "model/");
  model.require_loadable(weights);

  if (optimizer != nullptr) {
    optimizer->load_state_dict(take_group(checkpoint.tensors, "optimizer/"), names_in(model));
  }
  model.load_state_dict(weights);
  const auto random = saved_random.to_vector<int64_t>();
  set_random_state({.seed = static_cast<uint64_t>(random[0]),
                    .step = static_cast<uint32_t>(random[1]),
                    .site = static_cast<uint32_t>(random[2])});
}

void broadcast(io::CheckpointFile& checkpoint, const Group& group) {
  if (group.size() == 1) return;
  io::SortedJson contents{{"texts", checkpoint.texts}};
  for (const auto& [name, x] : checkpoint.tensors) {
    contents["tensors"][name] = {x.dtype(), std::vector(x.shape().begin(), x.shape().end())};
  }
  contents = io::SortedJson::parse(group.gather(contents.dump())[0]);
  checkpoint.texts = contents["texts"];
  for (const auto& [name, kind] : contents["tensors"].items()) {
    Tensor& x = checkpoint.tensors[name];
    if (!group.is_first()) x = Tensor::empty(Shape(kind[1].get<std::vector<int64_t>>()), {kind[0]});
    group.broadcast(x);
  }
}

}  // namespace tapegrad::train
