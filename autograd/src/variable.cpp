#include "tapegrad/autograd/variable.h"

#include "tapegrad/core/require.h"

namespace tapegrad {

Variable::Variable(Tensor value) {
  if (!value.defined()) return;
  state_ = std::make_shared<State>(std::move(value));
}

Variable Variable::parameter(Tensor value) {
  Variable leaf(std::move(value));
  leaf.set_requires_grad(true);
  return leaf;
}

void Variable::set_requires_grad(bool required) const {
  require(is_leaf(), "requires_grad can be set only on a leaf; detach() makes one");
  require(!required || is_floating(dtype()), "a tensor of {} cannot have a gradient", dtype());
  state_->requires_grad = required;
}

void Variable::set_value(Tensor value) const {
  require(is_leaf(), "only a leaf can be given another value");
  require(value.defined() && (!requires_grad() || is_floating(value.dtype())),
          "a variable that requires a gradient needs a floating-point value");
  state_->value = std::move(value);
  if (state_->grad) state_->grad->clear();
}

Gradient& Variable::grad() const {
  State& own = state();
  std::call_once(own.has_grad, [&] { own.grad = std::make_unique<Gradient>(); });
  return *own.grad;
}

Variable::State& Variable::state() const {
  require(defined(), "cannot use an undefined variable");
  return *state_;
}

}  // namespace tapegrad
