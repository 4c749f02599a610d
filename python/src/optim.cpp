// The optimizers, which tapegrad/optim/ wraps in PyTorch's interface.

#include <pybind11/functional.h>

#include "bindings.h"
#include "tapegrad/optim/adamw.h"
#include "tapegrad/optim/clip.h"
#include "tapegrad/optim/sgd.h"

namespace tapegrad::python {
namespace {

using optim::Optimizer;

/// Names each parameter by its position, as PyTorch's state dicts do.
Optimizer::NameOf positions_in(const Optimizer& optimizer) {
  std::map<const void*, std::string> names;
  for (const optim::ParameterGroup& group : optimizer.groups()) {
    for (const Variable& parameter : group.parameters)
      names.emplace(parameter.identity(), std::to_string(names.size()));
  }
  return [names](const Variable& parameter) { return names.at(parameter.identity()); };
}

}  // namespace

void bind_optim(py::module_& module) {
  using Group = optim::ParameterGroup;
  py::class_<Group>(module, "ParameterGroup")
      .def(py::init<std::vector<Variable>, double, double>());

  py::class_<Optimizer>(module, "Optimizer")
      .def("add_group", &Optimizer::add_group)
      .def(
          "step",
          [](Optimizer& optimizer, const std::vector<std::pair<double, double>>& settings) {
            for (size_t i = 0; i < optimizer.groups().size(); ++i) {
              std::tie(optimizer.groups()[i].lr, optimizer.groups()[i].weight_decay) =
                  settings.at(i);
            }
            optimizer.step();
          },
          kReleasesGil,
          "Takes a step with the given learning rate and weight decay for each group.")
      .def("zero_grad", &Optimizer::zero_grad)
      .def("step_count", &Optimizer::step_count)
      .def("state_dict",
           [](const Optimizer& optimizer) {
             return to_variables(optimizer.state_dict(positions_in(optimizer)));
           })
      .def(
          "load_state_dict",
          [](Optimizer& optimizer, const TensorsByName& state) {
            optimizer.load_state_dict(to_tensors(state), positions_in(optimizer));
          },
          kReleasesGil);

  module.def("make_sgd",
             [](const std::vector<Group>& groups, double momentum,
                bool nesterov) -> std::unique_ptr<Optimizer> {
               return std::make_unique<optim::SGD>(
                   groups, optim::SgdOptions{.momentum = momentum, .nesterov = nesterov});
             });
  module.def("make_adamw",
             [](const std::vector<Group>& groups, double beta1, double beta2, double eps,
                bool decoupled) -> std::unique_ptr<Optimizer> {
               return std::make_unique<optim::AdamW>(
                   groups, optim::AdamWOptions{
                               .beta1 = beta1, .beta2 = beta2, .eps = eps, .decoupled = decoupled});
             });
  module.def(
      "clip_grad_norm_",
      [](const std::vector<Variable>& parameters, double max_norm) {
        return Variable(optim::clip_grad_norm_(parameters, max_norm));
      },
      kComputes);
  module.def("constant_schedule", optim::constant_schedule);
  module.def("linear_schedule", optim::linear_schedule);
  module.def("cosine_schedule", optim::cosine_schedule);
}

}  // namespace tapegrad::python
