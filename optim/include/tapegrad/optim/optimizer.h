#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "tapegrad/autograd/variable.h"
#include "tapegrad/kernels/backend.h"
#include "tapegrad/optim/schedule.h"

namespace tapegrad::optim {

/// Parameters that share settings. What is left out comes from the optimizer's options.
struct ParameterGroup {
  std::vector<Variable> parameters;
  std::optional<double> lr;
  std::optional<double> weight_decay;
};

/// What SGD and AdamW share: groups, the schedule, the state, and the choice of rows.
///
/// A row-sparse gradient gives the same result as its dense form: a row that has momentum keeps
/// moving, and weight decay reaches every row. Only rows that could not change are skipped.
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// Updates every parameter that has a gradient, or none if a gradient does not fit.
  void step();
  /// Drops the gradients.
  void zero_grad();

  /// Each group's `lr` and `weight_decay` are set. They can be changed between steps.
  std::span<ParameterGroup> groups() { return groups_; }
  std::span<const ParameterGroup> groups() const { return groups_; }
  void add_group(ParameterGroup group);

  void set_schedule(Schedule schedule) { schedule_ = std::move(schedule); }
  /// The learning rate that the next step will give to a group.
  double learning_rate(size_t group = 0) const;
  int64_t step_count() const { return step_count_; }

  /// The state as `step` and `NAME/FIELD`. `name_of` gives each parameter's name, so that saved
  /// state does not depend on the order of groups and parameters. The tensors are shared, not
  /// copied.
  using NameOf = std::function<std::string(const Variable&)>;
  NamedTensors state_dict(const NameOf& name_of) const;
  /// Takes over the tensors. Changes nothing if they do not fit.
  void load_state_dict(NamedTensors tensors, const NameOf& name_of);

 protected:
  /// `moment_names` names the tensors that are kept for each parameter. They start at zero.
  Optimizer(std::vector<ParameterGroup> groups, double lr, double weight_decay,
            std::vector<std::string> moment_names);

  virtual void apply(const kernels::Backend& backend,
                     std::span<const kernels::Update> updates) const = 0;

 private:
  struct State {
    int64_t count = 0;
    std::vector<Tensor> moments;
    /// The rows whose moments may not be zero, ascending. Absent once all rows are active.
    std::optional<std::vector<int64_t>> active_rows;
  };

  void require_fitting(const Variable& parameter) const;
  /// Advances the parameter's state, except for what the kernel does.
  kernels::Update plan_update(const Variable& parameter, double lr, double weight_decay);

  double default_lr_;
  double default_weight_decay_;
  std::vector<std::string> moment_names_;
  std::vector<ParameterGroup> groups_;
  Schedule schedule_ = constant_schedule();
  int64_t step_count_ = 0;
  std::unordered_map<const void*, State> states_;
};

}  // namespace tapegrad::optim
