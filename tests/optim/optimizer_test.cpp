#include <memory>

#include "support/instruction_set.h"
#include "support/tensors.h"
#include "support/throws.h"
#include "tapegrad/core/random.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/kernels/creation.h"
#include "tapegrad/kernels/tensor_math.h"
#include "tapegrad/optim/adamw.h"
#include "tapegrad/optim/clip.h"
#include "tapegrad/optim/sgd.h"

namespace tapegrad::testing {
namespace {

using optim::AdamW;
using optim::Optimizer;
using optim::SGD;
using Parameters = std::vector<Variable>;
using Make = std::function<std::unique_ptr<Optimizer>(const Variable&)>;

Make sgd(const optim::SgdOptions& options) {
  return [=](const Variable& x) { return std::make_unique<SGD>(Parameters{x}, options); };
}

Make adamw(const optim::AdamWOptions& options) {
  return [=](const Variable& x) { return std::make_unique<AdamW>(Parameters{x}, options); };
}

const std::vector<Make>& every_optimizer() {
  static const std::vector<Make> all{
      sgd({.lr = 0.1}),
      sgd({.lr = 0.1, .momentum = 0.9, .weight_decay = 0.05}),
      sgd({.lr = 0.1, .momentum = 0.9, .nesterov = true}),
      adamw({.lr = 0.1, .beta1 = 0.8, .beta2 = 0.95, .eps = 1e-3, .weight_decay = 0.2}),
      sgd({.lr = 0.1, .weight_decay = 0.05}),
      adamw({.lr = 0.01, .weight_decay = 0})};
  return all;
}

std::string only_name(const Variable& /*parameter*/) { return "table"; }

enum class Form { kSparse, kDense };

/// Row 5 is looked up at steps 1 and 50 only, row 3 twice in a step, and row 8 never.
void take_steps(Optimizer& optimizer, const Variable& table, Form form, int first = 1,
                int last = 50) {
  for (int step = first; step <= last; ++step) {
    manual_seed(step);
    const Tensor ids = ints({3, step % 3, 3, step == 1 || step == 50 ? 5 : 7});
    Gradient grad;
    grad.add_rows(table.shape(), ids,
                  kernels::converted(normal({4, table.size(1)}, 0, 1), table.dtype()));
    if (form == Form::kSparse) {
      table.grad() = grad;
    } else {
      table.grad().add(grad.dense());
    }
    table.grad().scale_by(doubles({0.3}));
    optimizer.step();
    optimizer.zero_grad();
  }
}

Variable new_table(DType dtype = DType::kFloat32, int64_t width = 37) {
  manual_seed(0);
  return Variable::parameter(kernels::converted(normal({9, width}, 0, 1), dtype));
}

Tensor trained_table(const Make& make, Form form, DType dtype = DType::kFloat32,
                     int64_t width = 37) {
  const Variable table = new_table(dtype, width);
  take_steps(*make(table), table, form);
  return table.value();
}

using TunedOptimizers = OnEachInstructionSet;

TEST_F(TunedOptimizers, TakePyTorchsStepsAsTheReferenceDoes) {
  const std::vector<Values> from_pytorch{
      {1.225, -2.1125}, {1.09014363, -2.06653725}, {1.3303, -2.22185}, {0.811653318, -1.86196902}};
  for (const auto& [dtype, tolerance] :
       {std::pair{DType::kFloat64, 1e-8}, {DType::kFloat32, 1e-6}}) {
    for (size_t i = 0; i < from_pytorch.size(); ++i) {
      const Variable x = Variable::parameter(kernels::converted(doubles({1, -2}), dtype));
      const auto optimizer = every_optimizer()[i](x);
      for (const Values& grad : {Values{0.5, -1}, {0.25, 2}, {-3, 0.125}}) {
        optimizer->zero_grad();
        x.grad().add(kernels::converted(doubles(grad), dtype));
        optimizer->step();
      }
      EXPECT_TRUE(all_close(x.value(), doubles(from_pytorch[i]), tolerance, 0)) << i;
      EXPECT_EQ(optimizer->step_count(), 3);
    }
  }
}

TEST_F(TunedOptimizers, SparseGradientsGiveTheDenseResultAndTheReferences) {
  for (const Make& make : every_optimizer()) {
    const Tensor sparse = trained_table(make, Form::kSparse);
    EXPECT_TRUE(identical(sparse, trained_table(make, Form::kDense)));
    EXPECT_TRUE(all_close(sparse, trained_table(make, Form::kSparse, DType::kFloat64), 1e-5, 1e-5));
  }
}

TEST_F(TunedOptimizers, GiveTheSameBitsAtAnyThreadCount) {
  for (const Form form : {Form::kSparse, Form::kDense}) {
    set_num_threads(3);
    const Tensor three = trained_table(every_optimizer()[3], form, DType::kFloat32, 5001);
    set_num_threads(1);
    EXPECT_TRUE(identical(trained_table(every_optimizer()[3], form, DType::kFloat32, 5001), three));
  }
}

TEST(Optimizer, RowsThatCannotChangeAreNotVisited) {
  const Variable table = new_table();
  AdamW optimizer(Parameters{table}, {.weight_decay = 0});
  take_steps(optimizer, table, Form::kSparse);
  EXPECT_TRUE(
      identical(optimizer.state_dict(only_name).at("table/active_rows"), ints({0, 1, 2, 3, 5, 7})));
}

TEST(Optimizer, SavedStateContinuesBitForBit) {
  for (const Make& make : every_optimizer()) {
    const Variable table = new_table();
    const auto first = make(table);
    take_steps(*first, table, Form::kSparse, 1, 20);
    const auto second = make(table);
    second->load_state_dict(first->state_dict(only_name), only_name);
    take_steps(*second, table, Form::kSparse, 21, 50);
    EXPECT_TRUE(identical(table.value(), trained_table(make, Form::kSparse)));
    EXPECT_EQ(second->step_count(), 50);
  }
}

TEST(Optimizer, RefusesTheStateOfAnotherKind) {
  const Variable table = new_table();
  AdamW adam(Parameters{table});
  take_steps(adam, table, Form::kDense, 1, 1);
  const NamedTensors state = adam.state_dict(only_name);
  EXPECT_TRUE(throws([&] { sgd({})(table)->load_state_dict(state, only_name); }, "no use for"));
  EXPECT_TRUE(
      throws([&] { sgd({.momentum = 0.9})(table)->load_state_dict(state, only_name); }, "lacks"));
}

TEST(Optimizer, GroupsHaveTheirOwnSettingsAndShareTheSchedule) {
  const Variable a = Variable::parameter(doubles({1}));
  const Variable b = Variable::parameter(doubles({1, 9, 1, 9}).slice(0, 0, 4, 2));
  const Variable unused = Variable::parameter(doubles({1}));
  SGD optimizer({{.parameters = {a, unused}}, {.parameters = {b}, .lr = 0.5, .weight_decay = 0}},
                {.lr = 0.25, .weight_decay = 1});
  optimizer.set_schedule([](int64_t step) { return step == 0 ? 0.5 : 0; });
  a.grad().add(doubles({1}));
  b.grad().add(doubles({1, 2}));
  optimizer.step();
  optimizer.step();
  EXPECT_EQ(a.item(), 0.75);
  EXPECT_TRUE(identical(b.value(), doubles({0.75, 0.5})));
  EXPECT_EQ(unused.item(), 1);
}

TEST(Optimizer, RefusesBadSettings) {
  const Variable x = new_table();
  EXPECT_TRUE(throws([&] { SGD(Parameters{x, x}).step(); }, "twice"));
  EXPECT_TRUE(throws([&] { SGD(Parameters{}).step(); }, "at least one"));
  EXPECT_TRUE(throws([&] { sgd({.lr = -1})(x); }, "learning rate"));
  EXPECT_TRUE(throws([&] { sgd({.nesterov = true})(x); }, "needs momentum"));
  EXPECT_TRUE(throws([&] { adamw({.beta2 = 1})(x); }, "below 1"));
}

TEST(Clip, MergesRepeatedRowsBeforeTheNorm) {
  const Variable table = Variable::parameter(zeros({8, 1}, {.dtype = DType::kFloat64}));
  const Variable bias = Variable::parameter(doubles({0}));
  table.grad().add_rows(table.shape(), ints({3, 3, 7}), doubles({1, 2, 4}, {3, 1}));
  bias.grad().add(doubles({12}));

  EXPECT_EQ(optim::clip_grad_norm_({table, bias}, 100).item(), 13);
  EXPECT_EQ(bias.grad().dense().item(), 12);
  EXPECT_EQ(optim::clip_grad_norm_({table, bias}, 0.1).item(), 13);
  EXPECT_NEAR(table.grad().dense().select(0, 3).item(), 0.3 / 13, 1e-8);
  EXPECT_NEAR(optim::clip_grad_norm_({table, bias}, 100).item(), 0.1, 1e-7);
}

TEST(Schedule, WarmsUpAndThenFollowsItsCurve) {
  const auto at_steps = [](const optim::Schedule& schedule) {
    return doubles({schedule(0), schedule(1), schedule(2), schedule(4), schedule(8), schedule(9)});
  };
  EXPECT_TRUE(identical(at_steps(optim::constant_schedule(2)), doubles({0, 0.5, 1, 1, 1, 1})));
  EXPECT_TRUE(all_close(at_steps(optim::linear_schedule(2, 8)), doubles({0, 0.5, 1, 2.0 / 3, 0, 0}),
                        0, 1e-15));
  EXPECT_TRUE(all_close(at_steps(optim::cosine_schedule(2, 8)), doubles({0, 0.5, 1, 0.75, 0, 0}), 0,
                        1e-15));
  EXPECT_EQ(optim::linear_schedule(0, 8)(0), 1);
}

}  // namespace
}  // namespace tapegrad::testing
