#include "support/temporary_folder.h"
#include "support/throws.h"
#include "tapegrad/nn/linear.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/train/trainer.h"

namespace tapegrad::testing {
namespace {

/// Row i gives w * (i + 1). The loss is the square of a whole step's total, which does not add up
/// over micro-batches. So a first pass finds the total, and a second runs backward.
class SquaredTotal final : public train::Task {
 public:
  nn::Module& model() override { return layer_; }
  int64_t size() const override { return 4; }
  int64_t count_tokens(train::Rows rows) const override { return std::ssize(rows); }
  int64_t count_targets(train::Rows rows) const override { return std::ssize(rows); }
  Variable summed_loss(train::Rows rows) const override {
    std::vector<float> inputs;
    for (const int64_t row : rows) inputs.push_back(static_cast<float>(row + 1));
    return sum(layer_(Tensor::from(inputs, {std::ssize(rows), 1})));
  }
  void differentiate(const tasks::Step& step) const override {
    const double total = summed_loss(step.rows).item();
    for (const train::Rows batch : std::span(step.batches).subspan(skipped_batches)) {
      step.backward([&] { return 2 * total * summed_loss(batch); });
    }
  }
  train::Metrics validate() const override { return {}; }
  Settings identity() const override { return {}; }
  RecordedOptions recorded_options() const override { return recorded; }
  void save(const std::filesystem::path& /*folder*/) const override {}

  double weight() const { return layer_.weight().item(); }

  size_t skipped_batches = 0;
  RecordedOptions recorded;

 private:
  nn::Linear layer_{1, 1, {.bias = false}};
};

void take_step(SquaredTotal& task, const train::OutputOptions& output) {
  train::RunFolder folder(output);
  train::train(task,
               {.learning_rate = 1e-3,
                .max_steps = 1,
                .per_device_train_batch_size = 1,
                .gradient_accumulation_steps = 4,
                .optim = "sgd",
                .max_grad_norm = 0},
               folder);
}

TEST(Step, ATaskCanOwnIt) {
  const TemporaryFolder folder;
  SquaredTotal task;
  const double before = task.weight();
  take_step(task, {folder / "out"});
  // The loss is (10 w)^2, and its derivative 200 w.
  EXPECT_NEAR(task.weight(), before - 1e-3 * 200 * before, 1e-6);

  task.skipped_batches = 1;
  EXPECT_TRUE(throws<Error>([&] { take_step(task, {folder / "other"}); }, "3 times for 4 batches"));
}

TEST(Resuming, AnOptionThatIsNewerThanTheCheckpointCountsAsItsDefault) {
  const TemporaryFolder folder;
  SquaredTotal task;
  take_step(task, {folder / "out"});
  const train::OutputOptions resumed{.output_dir = folder / "out", .resume_from_checkpoint = ""};
  task.recorded = {.fixed = {{"smoothing", "0.1"}}, .defaults = {{"smoothing", "0"}}};
  EXPECT_TRUE(throws([&] { take_step(task, resumed); }, "smoothing was 0 and is now 0.1"));
  task.recorded.fixed["smoothing"] = "0";
  EXPECT_NO_THROW(take_step(task, resumed));
}

}  // namespace
}  // namespace tapegrad::testing
