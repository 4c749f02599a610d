// A small network that learns whether a point lies inside a circle.

#include <iostream>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/nn/linear.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/optim/adamw.h"

using namespace tapegrad;

class Mlp : public nn::Module {
 public:
  Mlp() {
    register_module("hidden", hidden_);
    register_module("output", output_);
  }

  Variable operator()(const Variable& x) const { return output_(hidden_(x)); }

 private:
  nn::Linear hidden_{2, 32, {.activation = Activation::kTanh}};
  nn::Linear output_{32, 2};
};

Tensor is_inside(const Tensor& points) {
  return cast(lt(sum(points * points, {1}), 0.6), DType::kInt64).value();
}

int main() try {
  const Mlp model;
  optim::AdamW optimizer(model.parameters(), {.lr = 0.02});

  for (int step = 0; step < 400; ++step) {
    const Tensor points = uniform({128, 2}, -1, 1);
    Tape tape;
    const Variable loss =
        tape.record([&] { return cross_entropy(model(points), is_inside(points)); });
    tape.backward(loss);
    optimizer.step();
    optimizer.zero_grad();
  }

  const Tensor points = uniform({1000, 2}, -1, 1);
  std::cout << "accuracy " << mean(eq(argmax(model(points), 1), is_inside(points))).item() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
