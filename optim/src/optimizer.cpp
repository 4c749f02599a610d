#include "tapegrad/optim/optimizer.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <unordered_set>

#include "by_kind.h"
#include "tapegrad/core/instrument.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/cached.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"

namespace tapegrad::optim {
namespace {

using Rows = std::vector<int64_t>;

void require_valid(const ParameterGroup& group) {
  const double lr = group.lr.value_or(NAN);
  const double decay = group.weight_decay.value_or(NAN);
  require(std::isfinite(lr) && lr >= 0, "a learning rate cannot be {}", lr);
  require(std::isfinite(decay) && decay >= 0, "a weight decay cannot be {}", decay);
}

/// Adds the few `ids` to the many `rows`. Both are ascending.
void include(const Rows& ids, Rows& rows) {
  constexpr int64_t kStride = 8;
  std::vector<std::pair<int64_t, int64_t>> added;  // An id, and how many rows precede it.
  for (int64_t place = 0; const int64_t id : ids) {
    while (place + kStride < std::ssize(rows) && rows[place + kStride] < id) place += kStride;
    while (place < std::ssize(rows) && rows[place] < id) ++place;
    if (place == std::ssize(rows) || rows[place] != id) added.emplace_back(id, place);
  }
  int64_t end = std::ssize(rows);
  rows.resize(rows.size() + added.size());
  for (int64_t shift = std::ssize(added); shift > 0; --shift) {
    const auto [id, place] = added[shift - 1];
    std::move_backward(rows.begin() + place, rows.begin() + end, rows.begin() + end + shift);
    rows[place + shift - 1] = id;
    end = place;
  }
}

/// Most rows of a large vocabulary never get a gradient, and their moments then need no memory.
Tensor zero_moment(const Variable& parameter, bool skips_rows) {
  if (!skips_rows || !parameter.device().is_cpu())
    return zeros(parameter.shape(), parameter.options());
  Tensor moment = Tensor::empty(parameter.shape(), parameter.options());
  moment.storage()->zero_lazily();
  return moment;
}

Tensor scalar(int64_t value) { return Tensor::from<int64_t>({value}, {}); }

/// Removes a tensor from saved state.
Tensor take(NamedTensors& tensors, const std::string& name, const Shape& shape, DType dtype) {
  auto entry = tensors.extract(name);
  require(!entry.empty(), "the optimizer's state lacks {}; is it from another kind of optimizer?",
          name);
  const Tensor& tensor = entry.mapped();
  require(tensor.shape() == shape && tensor.dtype() == dtype,
          "the optimizer's state {} is {} of {}, but {} of {} is needed", name, tensor.shape(),
          tensor.dtype(), shape, dtype);
  // Moments are updated in place, so those that another optimizer still holds are copied.
  return is_sole_owner(tensor) ? tensor : kernels::clone(tensor);
}

int64_t take_count(NamedTensors& tensors, const std::string& name) {
  const int64_t count = take(tensors, name, {}, DType::kInt64).to_vector<int64_t>()[0];
  require(count >= 0, "the optimizer's state {} is negative", name);
  return count;
}

std::optional<Rows> take_rows(NamedTensors& tensors, const std::string& name,
                              const Variable& table) {
  const auto entry = tensors.extract(name);
  if (entry.empty()) return std::nullopt;
  Rows rows = entry.mapped().to_vector<int64_t>();
  require(std::ranges::adjacent_find(rows, std::greater_equal()) == rows.end() &&
              (rows.empty() || (rows.front() >= 0 && rows.back() < table.size(0))),
          "the optimizer's state {} does not list rows of {} in order", name, table.shape());
  return rows;
}

}  // namespace

Optimizer::Optimizer(std::vector<ParameterGroup> groups, double lr, double weight_decay,
                     std::vector<std::string> moment_names)
    : default_lr_(lr), default_weight_decay_(weight_decay), moment_names_(std::move(moment_names)) {
  require(std::ranges::any_of(groups, [](const auto& group) { return !group.parameters.empty(); }),
          "an optimizer needs at least one parameter");
  for (ParameterGroup& group : groups) add_group(std::move(group));
}

void Optimizer::add_group(ParameterGroup group) {
  group.lr = group.lr.value_or(default_lr_);
  group.weight_decay = group.weight_decay.value_or(default_weight_decay_);
  require_valid(group);

  std::unordered_set<const void*> seen;
  for (const ParameterGroup& other : groups_) {
    for (const Variable& parameter : other.parameters) seen.insert(parameter.identity());
  }
  for (const Variable& parameter : group.parameters) {
    require(parameter.is_leaf(), "an optimizer can update only leaves, not the results of ops");
    require(seen.insert(parameter.identity()).second,
            "a parameter of {} was given to the optimizer twice", parameter.shape());
  }
  groups_.push_back(std::move(group));
}

double Optimizer::learning_rate(size_t group) const {
  require_valid(groups_.at(group));
  return *groups_[group].lr * schedule_(step_count_);
}

void Optimizer::step() {
  const OriginScope origin("", Pass::kUpdate);
  const Op op("optimizer_step");
  for (const ParameterGroup& group : groups_) {
    require_valid(group);
    for (const Variable& parameter : group.parameters) require_fitting(parameter);
  }

  std::vector<kernels::Update> updates;
  std::vector<std::pair<Tensor, Tensor>> copies;  // Of strided parameters, which kernels lack.
  std::deque<WriteScope> writing;
  for (size_t i = 0; i < groups_.size(); ++i) {
    const double lr = learning_rate(i);
    updates.reserve(updates.size() + groups_[i].parameters.size());
    for (const Variable& parameter : groups_[i].parameters) {
      if (!parameter.grad().defined()) continue;
      writing.emplace_back(parameter.value());
      updates.push_back(plan_update(parameter, lr, *groups_[i].weight_decay));
      if (!parameter.value().is_contiguous())
        copies.emplace_back(updates.back().value, parameter.value());
    }
  }
  for (const auto alike : by_kind(std::span(updates), &kernels::Update::value))
    apply(kernels::backend_of(alike[0].value), alike);
  writing.clear();
  for (const kernels::Update& update : updates) {
    if (update.rounded.defined()) kernels::keep_cached_conversion(update.value, update.rounded);
  }
  for (const auto& [copy, value] : copies) kernels::copy_into(copy, value);
  ++step_count_;

  if (!op.observed()) return;
  std::vector<Tensor> values;
  for (const ParameterGroup& group : groups_) {
    for (const Variable& parameter : group.parameters) {
      if (parameter.grad().defined()) values.push_back(parameter.value());
    }
  }
  std::vector<Tensor> inputs = values;
  for (const kernels::Update& update : updates) inputs.push_back(update.grad.values);
  op.finish(inputs, values);
}

void Optimizer::zero_grad() {
  const OriginScope origin("", Pass::kUpdate);
  const Op op("zero_grad");
  for (const ParameterGroup& group : groups_) {
    for (const Variable& parameter : group.parameters) parameter.grad().clear();
  }
}

void Optimizer::require_fitting(const Variable& parameter) const {
  const Gradient& grad = parameter.grad();
  if (!grad.defined()) return;
  require(!is_narrow(parameter.dtype()),
          "a parameter of {} is {}, which would round its updates away; keep it float32",
          parameter.shape(), parameter.dtype());
  require(grad.shape() == parameter.shape(), "a gradient of {} does not fit a parameter of {}",
          grad.shape(), parameter.shape());
  require(grad.values().device() == parameter.device(),
          "a parameter of {} is on {}, but its gradient is on {}", parameter.shape(),
          parameter.device(), grad.values().device());
  const auto state = states_.find(parameter.identity());
  require(state == states_.end() || state->second.count == 0 || moment_names_.empty() ||
              state->second.moments[0].shape() == parameter.shape(),
          "a parameter has become {} since the optimizer last saw it", parameter.shape());
}

kernels::Update Optimizer::plan_update(const Variable& parameter, double lr, double weight_decay) {
  const Gradient& grad = parameter.grad();
  State& state = states_[parameter.identity()];
  if (state.count == 0) {
    state = {.moments = std::vector<Tensor>(moment_names_.size()), .active_rows = Rows()};
    for (Tensor& moment : state.moments)
      moment = zero_moment(parameter, grad.is_sparse() && weight_decay == 0);
  }
  for (Tensor& moment : state.moments) {
    if (moment.device() != parameter.device()) moment = moment.to(parameter.device());
  }
  if (!grad.is_sparse() || weight_decay != 0) state.active_rows.reset();

  kernels::Update update{.value = kernels::contiguous(parameter.value()),
                         .grad = {kernels::contiguous(grad.values()), grad.pending_scale()},
                         .learning_rate = lr,
                         .weight_decay = weight_decay,
                         .step = ++state.count};
  std::ranges::copy(state.moments, update.moments.begin());
  if (!parameter.device().is_cpu())
    update.rounded = kernels::find_cached_conversion(update.value, DType::kBFloat16);
  if (grad.is_sparse()) {
    update.grad_rows = grad.ids();
    if (!state.active_rows) {
      update.rows = arange(parameter.size(0));
    } else if (state.moments.empty()) {
      update.rows = grad.ids();
    } else {
      include(grad.ids().to_vector<int64_t>(), *state.active_rows);
      update.rows = Tensor::from(*state.active_rows);
    }
  }
  return update;
}

NamedTensors Optimizer::state_dict(const NameOf& name_of) const {
  NamedTensors tensors{{"step", scalar(step_count_)}};
  for (const ParameterGroup& group : groups_) {
    for (const Variable& parameter : group.parameters) {
      const auto found = states_.find(parameter.identity());
      if (found == states_.end()) continue;
      const State& state = found->second;
      const std::string prefix = name_of(parameter) + '/';
      tensors[prefix + "step"] = scalar(state.count);
      for (size_t i = 0; i < moment_names_.size(); ++i) {
        tensors[prefix + moment_names_[i]] = state.moments[i];
      }
      if (state.active_rows) tensors[prefix + "active_rows"] = Tensor::from(*state.active_rows);
    }
  }
  return tensors;
}

void Optimizer::load_state_dict(NamedTensors tensors, const NameOf& name_of) {
  const int64_t step_count = take_count(tensors, "step");
  std::unordered_map<const void*, State> states;
  for (const ParameterGroup& group : groups_) {
    for (const Variable& parameter : group.parameters) {
      const std::string prefix = name_of(parameter) + '/';
      if (!tensors.contains(prefix + "step")) continue;  // It has never had a gradient.
      State& state = states[parameter.identity()];
      state.count = take_count(tensors, prefix + "step");
      state.active_rows = take_rows(tensors, prefix + "active_rows", parameter);
      for (const std::string& name : moment_names_) {
        state.moments.push_back(take(tensors, prefix + name, parameter.shape(), parameter.dtype()));
      }
    }
  }
  if (!tensors.empty()) {
    fail("this optimizer has no use for the state {}; is it from another kind?",
         tensors.begin()->first);
  }
  step_count_ = step_count;
  states_ = std::move(states);
}

}  // namespace tapegrad::optim
