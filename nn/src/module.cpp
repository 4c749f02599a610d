#include "tapegrad/nn/module.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::nn {
namespace {

thread_local const Module* running_module = nullptr;

/// `transform` gets each storage once, as a vector. If it throws, no leaf has changed.
void replace_storages(const std::vector<Variable>& leaves,
                      const std::function<Tensor(const Tensor&)>& transform) {
  std::map<std::shared_ptr<Storage>, Tensor> replacements;
  for (const Variable& leaf : leaves) {
    const Tensor& old = leaf.value();
    Tensor& whole = replacements[old.storage()];
    if (whole.defined()) continue;
    whole = transform(old.as_strided({old.storage()->bytes() / size_of(old.dtype())}, {1}, 0));
  }
  for (const Variable& leaf : leaves) {
    const Tensor& old = leaf.value();
    const auto found = replacements.find(old.storage());  // Not if the leaf is listed twice.
    if (found == replacements.end() || found->second.storage() == old.storage()) continue;
    leaf.set_value(found->second.as_strided(old.shape(), old.strides(), old.offset()));
  }
}

}  // namespace

// A module does not know its own name, since it may have several owners. Its caller is asked.
Module::Call::Call(const Module& module)
    : caller_(std::exchange(running_module, &module)),
      origin_(is_observed() && caller_ != nullptr ? caller_->name_of(module).value_or("") : "") {
  if (!is_observed() || caller_ != nullptr) return;
  if (module.named_for_observation_.exchange(observation_count()) == observation_count()) return;
  for (const auto& [name, parameter] : module.named_parameters())
    name_tensor(parameter.value(), name);
}

Module::Call::~Call() { running_module = caller_; }

std::vector<std::pair<std::string, Variable>> Module::named_parameters() const {
  std::vector<std::pair<std::string, Variable>> all;
  collect("", all);
  std::unordered_set<const void*> seen;
  std::erase_if(all,
                [&](const auto& named) { return !seen.insert(named.second.identity()).second; });
  return all;
}

std::vector<Variable> Module::parameters() const {
  std::vector<Variable> all;
  for (const auto& [name, parameter] : named_parameters()) all.push_back(parameter);
  return all;
}

void Module::for_each_module(
    const std::function<void(const std::string&, const Module&)>& visit) const {
  for (const Member& member : members_) {
    if (member.child == nullptr) continue;
    visit(member.name, *member.child);
    member.child->for_each_module([&](const std::string& path, const Module& below) {
      visit(member.name.empty() ? path : member.name + '.' + path, below);
    });
  }
}

void Module::set_requires_grad(bool required) {
  for (const Variable& parameter : parameters()) parameter.set_requires_grad(required);
}

NamedTensors Module::state_dict() const {
  NamedTensors tensors;
  for (const auto& [name, parameter] : named_parameters()) {
    require(tensors.emplace(name, parameter.value()).second, "two parameters are called {}", name);
  }
  return tensors;
}

void Module::require_loadable(const NamedTensors& tensors) const {
  const NamedTensors own = state_dict();
  for (const auto& [name, tensor] : tensors) {
    require(own.contains(name), "the model has no parameter called {}", name);
    require(tensor.shape() == own.at(name).shape(), "{} is {}, but the model needs {}", name,
            tensor.shape(), own.at(name).shape());
  }
  for (const auto& [name, tensor] : own) require(tensors.contains(name), "{} is missing", name);
}

void Module::load_state_dict(const NamedTensors& tensors) {
  require_loadable(tensors);
  for (const auto& [name, tensor] : state_dict()) kernels::copy_into(tensors.at(name), tensor);
}

void Module::train(bool on) {
  training_ = on;
  for (const Member& member : members_) {
    if (member.child != nullptr) member.child->train(on);
  }
}

Variable uniform_parameter(const Shape& shape, int64_t fan_in, Init init) {
  const double bound = fan_in > 0 ? 1 / std::sqrt(fan_in) : 0;
  return Variable::parameter(init == Init::kRandom ? uniform(shape, -bound, bound)
                                                   : Tensor::empty(shape));
}

void convert_in_place(const std::vector<Variable>& leaves, DType dtype) {
  require(is_floating(dtype) && !is_narrow(dtype), "parameters must be float32 or float64, not {}",
          dtype);
  replace_storages(leaves, [&](const Tensor& whole) { return kernels::converted(whole, dtype); });
}

void move_in_place(const std::vector<Variable>& leaves, Device device) {
  require_available(device);
  std::vector<Gradient> grads(leaves.size());
  for (size_t i = 0; i < leaves.size(); ++i) {
    const Gradient& old = leaves[i].grad();
    if (!old.defined() || old.values().device() == device) {
      grads[i] = old;
    } else if (old.is_sparse()) {
      grads[i].add_rows(old.shape(), old.ids(), old.scaled_values().to(device));
    } else {
      grads[i].add(old.scaled_values().to(device));
    }
  }
  replace_storages(leaves, [&](const Tensor& whole) { return whole.to(device); });
  for (size_t i = 0; i < leaves.size(); ++i) leaves[i].grad() = std::move(grads[i]);
}

void Module::register_parameter(std::string name, Variable parameter) {
  require(parameter.is_leaf(), "the parameter {} is the result of an op, not a leaf", name);
  members_.push_back({.name = std::move(name), .parameter = std::move(parameter)});
}

void Module::register_module(std::string name, Module& child) {
  members_.push_back({.name = std::move(name), .child = &child});
}

std::optional<std::string> Module::name_of(const Module& module) const {
  const auto child = std::ranges::find(members_, &module, &Member::child);
  if (child != members_.end()) return child->name;
  for (const Member& member : members_) {
    if (member.child == nullptr) continue;
    if (const auto rest = member.child->name_of(module)) {
      return member.name.empty() ? *rest : member.name + '.' + *rest;
    }
  }
  return std::nullopt;
}

void Module::collect(const std::string& prefix,
                     std::vector<std::pair<std::string, Variable>>& out) const {
  for (const Member& member : members_) {
    if (member.child == nullptr) {
      out.emplace_back(prefix + member.name, member.parameter);
    } else {
      member.child->collect(member.name.empty() ? prefix : prefix + member.name + '.', out);
    }
  }
}

}  // namespace tapegrad::nn
