#include "tapegrad/autograd/gradcheck.h"

#include <cmath>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/random.h"
#include "tapegrad/core/require.h"
#include "tapegrad/kernels/creation.h"

namespace tapegrad {
namespace {

using Values = std::vector<double>;
using Evaluate = std::function<Variable()>;

/// The element at `index`, in row-major order, as a view.
Tensor element(Tensor x, int64_t index) {
  while (x.rank() > 0) {
    const int64_t size = x.size(-1);
    x = x.select(-1, index % size);
    index /= size;
  }
  return x;
}

/// Calls `restore` at the end of the scope.
struct Finally {
  std::function<void()> restore;
  ~Finally() { restore(); }
};

/// The Jacobian by backward passes, as [input][output element][input element].
std::vector<std::vector<Values>> analytic_jacobian(const Evaluate& evaluate, int64_t output_count,
                                                   const std::vector<Variable>& inputs) {
  std::vector<Gradient> kept;
  kept.reserve(inputs.size());
  for (const Variable& input : inputs) kept.push_back(input.grad());
  const Finally finally{[&] {
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i].grad() = kept[i];
  }};

  std::vector<std::vector<Values>> jacobian(inputs.size());
  for (int64_t row = 0; row < output_count; ++row) {
    for (const Variable& input : inputs) input.grad().clear();
    Tape tape;
    const Variable output = tape.record(evaluate);
    const Tensor seed = zeros(output.shape(), output.options());
    seed.mutable_data<double>()[row] = 1;
    if (output.is_leaf()) {
      if (output.requires_grad()) output.grad().add(seed);  // The function returned an input.
    } else {
      tape.backward(output, seed);
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Gradient& grad = inputs[i].grad();
      jacobian[i].push_back(grad.defined() ? grad.dense().to_vector<double>()
                                           : Values(inputs[i].numel()));
    }
  }
  return jacobian;
}

Values evaluate_shifted(const Evaluate& evaluate, const Tensor& scalar, double shift) {
  const double original = scalar.item();
  const Finally finally{[&] { *scalar.mutable_data<double>() = original; }};
  *scalar.mutable_data<double>() = original + shift;
  return evaluate().value().to_vector<double>();
}

}  // namespace

void gradcheck(const std::function<Variable(const std::vector<Variable>&)>& function,
               const std::vector<Variable>& inputs, const GradcheckOptions& options) {
  require(std::ranges::any_of(inputs, &Variable::requires_grad),
          "gradcheck: no input requires a gradient");
  for (const Variable& input : inputs) {
    require(!input.requires_grad() ||
                (input.is_leaf() && input.dtype() == DType::kFloat64 && input.device().is_cpu()),
            "gradcheck: an input that requires a gradient must be a float64 leaf on the CPU");
  }

  const Recording paused(nullptr);
  const Evaluate evaluate = [&, start = random_state()] {
    set_random_state(start);
    return function(inputs);
  };
  const Variable output = evaluate();
  require(output.dtype() == DType::kFloat64, "gradcheck: the output is {}, not float64",
          output.dtype());
  const auto jacobian = analytic_jacobian(evaluate, output.numel(), inputs);

  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].requires_grad()) continue;
    for (int64_t column = 0; column < inputs[i].numel(); ++column) {
      const Tensor scalar = element(inputs[i].value(), column);
      const Values above = evaluate_shifted(evaluate, scalar, options.eps);
      const Values below = evaluate_shifted(evaluate, scalar, -options.eps);
      for (size_t row = 0; row < above.size(); ++row) {
        const double numeric = (above[row] - below[row]) / (2 * options.eps);
        const double analytic = jacobian[i][row][column];
        require<Error>(
            std::abs(analytic - numeric) <= options.atol + options.rtol * std::abs(numeric),
            "gradcheck: the derivative of output element {} by element {} of input {} is {} from "
            "backward, but {} from finite differences",
            row, column, i, analytic, numeric);
      }
    }
  }
}

}  // namespace tapegrad
