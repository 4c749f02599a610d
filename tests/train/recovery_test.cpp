// What a run keeps when its validation fails, and what it checks when it resumes.

#include <gtest/gtest.h>

#include <csignal>

#include "io/child_process.h"
#include "support/temporary_folder.h"
#include "support/throws.h"
#include "tapegrad/core/random.h"
#include "tapegrad/nn/linear.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/train/trainer.h"

namespace tapegrad::testing {
namespace {

/// Four rows, and so an epoch and a validation every four steps.
class ToyTask final : public train::Task {
 public:
  nn::Module& model() override { return layer_; }
  int64_t size() const override { return 4; }
  int64_t count_tokens(train::Rows rows) const override { return std::ssize(rows); }
  int64_t count_targets(train::Rows rows) const override { return std::ssize(rows); }
  Variable summed_loss(train::Rows /*rows*/) const override {
    return sum(layer_(Tensor::from<float>({1}, {1, 1})));
  }
  std::optional<train::ValidationSet> validation_set() const override {
    return {{"toy", {"loss"}}};
  }
  train::Metrics validate() const override {
    if (++validations_ == failing_validation) fail();
    return {{"loss", layer_.weight().item()}};
  }
  std::map<std::string, std::string> identity() const override { return settings; }
  void save(const std::filesystem::path& /*folder*/) const override {}

  std::map<std::string, std::string> settings{{"width", "1"}};
  int failing_validation = 0;
  std::function<void()> fail = [] { throw std::bad_alloc(); };

 private:
  nn::Linear layer_{1, 1};
  mutable int validations_ = 0;
};

class Recovery : public ::testing::Test {
 protected:
  void run(ToyTask& task, const std::string& name, bool resumes = false) {
    train::OutputOptions output{.output_dir = folder_ / name};
    if (resumes) output.resume_from_checkpoint = "";
    train::RunFolder folder(output);
    train::train(task, {.max_steps = 12, .per_device_train_batch_size = 1}, folder);
  }

  void expect_that_resuming_loses_nothing(const std::string& name, int step) {
    ASSERT_TRUE(exists(folder_ / name / ("checkpoint-" + std::to_string(step) + ".h5")));
    ToyTask resumed;
    run(resumed, name, /*resumes=*/true);
    manual_seed(0);
    ToyTask unbroken;
    run(unbroken, name + "_unbroken");
    EXPECT_EQ(folder_.read(name + "/metrics.jsonl"),
              folder_.read(name + "_unbroken/metrics.jsonl"));
  }

  TemporaryFolder folder_;
};

TEST_F(Recovery, AValidationThatThrowsCostsNoStep) {
  for (const int failing : {1, 2, 3}) {
    manual_seed(0);
    ToyTask task;
    task.failing_validation = failing;
    EXPECT_THROW(run(task, std::to_string(failing)), std::bad_alloc);
    expect_that_resuming_loses_nothing(std::to_string(failing), 4 * failing);
  }
}

TEST_F(Recovery, AKillInTheFirstOrTheLastValidationCostsNoStep) {
  for (const int failing : {1, 3}) {
    ChildProcess child([&] {
      manual_seed(0);
      ToyTask task;
      task.failing_validation = failing;
      task.fail = [] { std::raise(SIGKILL); };
      run(task, std::to_string(failing));
      return true;
    });
    EXPECT_FALSE(child.succeeds());
    expect_that_resuming_loses_nothing(std::to_string(failing), 4 * failing);
  }
}

TEST_F(Recovery, ASettingThatOnlyOneSideHasIsADifference) {
  ToyTask task;
  run(task, "out");
  task.settings = {{"the width", "1"}};
  EXPECT_TRUE(
      throws([&] { run(task, "out", /*resumes=*/true); },
             "the width was not recorded and is now 1; width was 1 and is now not recorded"));
}

}  // namespace
}  // namespace tapegrad::testing
