#include <set>

#include "support/temporary_folder.h"
#include "support/tensors.h"
#include "support/throws.h"
#include "tapegrad/core/random.h"
#include "tapegrad/core/threads.h"
#include "tapegrad/inference/pipeline.h"
#include "tapegrad/io/folder_lock.h"
#include "tapegrad/io/safetensors.h"
#include "tapegrad/nn/linear.h"
#include "tapegrad/train/checkpoint.h"
#include "tapegrad/train/finetune.h"

namespace tapegrad::testing {
namespace {

using Names = std::vector<std::string>;

/// 22 reviews, grouped by label. The last word decides.
data::Examples reviews() {
  data::Examples examples{.source = "reviews.csv", .text_columns = {"text"}};
  const Names openings{"", "the film is ", "a very ", "the plot was very ",
                       "the cast , the plot and the film : "};
  const Names verdicts{"good", "great", "fine", "bad", "awful", "poor"};
  for (size_t i = 0; i < 22; ++i) {
    examples.rows.push_back({.text = openings[i % 5] + verdicts[i % 3 + (i < 11 ? 0 : 3)],
                             .label = i < 11 ? "positive" : "negative",
                             .line = static_cast<int64_t>(i) + 2});
  }
  return examples;
}

class Finetune : public ::testing::Test {
 protected:
  /// Five steps an epoch, the last of them short, for three epochs.
  train::FinetuneOptions options(const std::string& output = "out") const {
    return {.model_name_or_path = TEST_DATA "/models/tiny_bert",
            .training = {.learning_rate = 3e-3,
                         .num_train_epochs = 3,
                         .per_device_train_batch_size = 5,
                         .weight_decay = 0.01,
                         .warmup_ratio = 0.1,
                         .logging_steps = 4},
            .output = {.output_dir = folder_ / output}};
  }

  static train::TrainingResult run_until(const train::FinetuneOptions& options, int64_t stop) {
    int64_t step = 0;
    return train::finetune(options, reviews(), reviews(),
                           {.on_step = [&](const train::StepReport& report) { step = report.step; },
                            .should_stop = [&] { return step == stop; }});
  }
  static void run(const train::FinetuneOptions& options) { run_until(options, -1); }

  NamedTensors weights(const std::string& output) const {
    return io::load_model_weights(folder_ / output);
  }

  std::set<std::string> checkpoints() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder_ / "out")) {
      if (entry.path().extension() == ".h5") names.insert(entry.path().stem());
    }
    return names;
  }

  TemporaryFolder folder_;
};

TEST_F(Finetune, LearnsAndKeepsTheModelsLabelOrder) {
  auto longer = options();
  longer.training.num_train_epochs = 40;
  const train::TrainingResult result = train::finetune(longer, reviews(), reviews());
  EXPECT_EQ(result.steps, 200);
  EXPECT_EQ(result.metrics.at("eval_accuracy"), 1);

  const inference::Pipeline pipeline(folder_ / "out");
  EXPECT_EQ(pipeline.config().labels, (Names{"positive", "negative", "neutral"}));
  EXPECT_EQ(pipeline.evaluate(reviews()).metrics.at("loss"), result.metrics.at("eval_loss"));
  const auto predictions =
      pipeline({{{.text = "the plot is awful"}, {.text = "the cast was great"}}});
  EXPECT_EQ(predictions.at(0).label, "negative");
  EXPECT_EQ(predictions.at(1).label, "positive");
}

TEST_F(Finetune, AResumedRunEndsWithTheSameBytesAtAnyThreadCount) {
  run(options("whole"));
  for (const int64_t stop : {3, 5}) {  // Mid-epoch, and exactly between epochs.
    const std::string name = "stopped-" + std::to_string(stop);
    auto resumed = options(name);
    EXPECT_FALSE(run_until(resumed, stop).finished);
    resumed.output.resume_from_checkpoint = "";
    set_num_threads(static_cast<int>(stop) - 2);
    run(resumed);
    for (const std::string file : {"/model.safetensors", "/metrics.jsonl", "/checkpoint-15.h5"}) {
      EXPECT_TRUE(folder_.read(name + file) == folder_.read("whole" + file)) << name << file;
    }
  }
  set_num_threads(available_cpus());
}

TEST_F(Finetune, GoingBackReplacesLaterCheckpointsAndLogLinesIfAllowed) {
  auto often = options();
  often.training.save_steps = 3;
  run(often);
  EXPECT_EQ(checkpoints(), (std::set<std::string>{"checkpoint-12", "checkpoint-15"}));
  const std::string log = folder_.read("out/metrics.jsonl");
  often.output.resume_from_checkpoint = folder_ / "out/checkpoint-12.h5";
  EXPECT_TRUE(throws([&] { run(often); }, "going back to step 12 would replace"));
  often.output.overwrite_output_dir = true;
  run_until(often, 13);
  EXPECT_EQ(checkpoints(), (std::set<std::string>{"checkpoint-12", "checkpoint-13"}));
  often.output.resume_from_checkpoint = "";
  run(often);
  EXPECT_EQ(folder_.read("out/metrics.jsonl"), log);
}

TEST_F(Finetune, ResumingSaysWhatChanged) {
  auto changed = options();
  run_until(changed, 3);
  changed.output.resume_from_checkpoint = "";
  data::Examples edited = reviews();
  edited.rows[4].label = "negative";
  EXPECT_TRUE(throws([&] { train::finetune(changed, edited); }, "the tokenized training data was"));
  auto other = changed;
  other.model_name_or_path = folder_ / "other";
  std::filesystem::copy(changed.model_name_or_path, other.model_name_or_path);
  std::string config = folder_.read("other/config.json");
  folder_.write("other/config.json", config.replace(config.find("gelu"), 4, "relu"));
  EXPECT_TRUE(throws([&] { run(other); }, "hidden_act was gelu and is now relu"));
  changed.training.seed = 1;
  EXPECT_TRUE(throws([&] { run(changed); }, "seed was 42 and is now 1"));

  changed.training.seed = 42;
  changed.training.max_steps = 4;
  std::string said;
  train::finetune(changed, reviews(), {},
                  {.notify = [&](const std::string& message) { said += message; }});
  EXPECT_NE(said.find("the number of steps was 15 and is now 4"), std::string::npos);
  EXPECT_NE(said.find("the validation data was 22 rows"), std::string::npos);
}

TEST_F(Finetune, AccumulatedBatchesWeighAsOneLargeBatch) {
  for (const int64_t batch : {10, 5}) {  // Either way, an epoch's last step has two rows.
    auto plain = options(std::to_string(batch));
    plain.dropout = 0;
    plain.training.optim = "sgd";
    plain.training.learning_rate = 0.1;
    plain.training.max_grad_norm = 0;
    plain.training.per_device_train_batch_size = batch;
    plain.training.gradient_accumulation_steps = 10 / batch;
    run(plain);
  }
  const NamedTensors accumulated = weights("5");
  for (const auto& [name, tensor] : weights("10"))
    EXPECT_TRUE(all_close(accumulated.at(name), tensor, 0, 1e-5)) << name;
}

TEST_F(Finetune, EachEpochSeesEveryRowOnceInANewOrder) {
  auto frozen = options();
  frozen.dropout = 0;
  frozen.training.learning_rate = 0;
  Values losses;
  const auto result =
      train::finetune(frozen, reviews(), reviews(),
                      {.on_step = [&](const auto& report) { losses.push_back(report.loss); }});
  for (size_t first = 0; first < 15; first += 5) {
    const double total =
        5 * (losses[first] + losses[first + 1] + losses[first + 2] + losses[first + 3]) +
        2 * losses[first + 4];
    EXPECT_NEAR(total / 22, result.metrics.at("eval_loss"), 1e-6);
  }
  EXPECT_NE(losses[0], losses[5]);
}

TEST_F(Finetune, ASampleIsRandomAndNotTheFirstRows) {
  auto sampled = options();
  sampled.ignore_mismatched_sizes = true;
  sampled.max_train_samples = 11;
  sampled.training.num_train_epochs = 40;
  const train::TrainingResult result = train::finetune(sampled, reviews(), reviews());
  EXPECT_EQ(result.steps, 120);
  EXPECT_GT(result.metrics.at("eval_accuracy"), 0.7);  // The first 11 are all positive.
}

TEST_F(Finetune, OtherLabelsNeedANewHeadToBeAskedFor) {
  data::Examples topics = reviews();
  for (data::Example& row : topics.rows) row.label = row.line % 2 == 0 ? "sport" : "art";
  auto fresh = options();
  EXPECT_TRUE(throws([&] { train::finetune(fresh, topics); }, "pass ignore_mismatched_sizes"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "out"));
  fresh.ignore_mismatched_sizes = true;
  train::finetune(fresh, topics);
  EXPECT_EQ(inference::Pipeline(folder_ / "out").config().labels, (Names{"art", "sport"}));
}

TEST_F(Finetune, DivergenceStopsWithItsStepAndSavesNothingBad) {
  auto wild = options();
  wild.training.warmup_ratio = 0;
  wild.training.save_steps = 1;
  run_until(wild, 2);
  const std::string saved = folder_.read("out/checkpoint-2.h5");

  wild.output.resume_from_checkpoint = "";
  wild.training.learning_rate = 1e30;
  EXPECT_TRUE(throws<Error>([&] { run(wild); }, "step 3: the weights are not finite"));
  wild.training.save_steps = 100;
  EXPECT_TRUE(throws<Error>([&] { run(wild); }, "step 4: the loss is not finite"));
  EXPECT_EQ(checkpoints(), (std::set<std::string>{"checkpoint-1", "checkpoint-2"}));
  EXPECT_TRUE(folder_.read("out/checkpoint-2.h5") == saved);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "out/model.safetensors"));
}

TEST_F(Finetune, EarlierResultsAreReplacedOnlyWhenAskedAndNeverByASecondRunAtOnce) {
  auto again = options();
  run(again);
  again.training.max_steps = 2;
  EXPECT_TRUE(throws([&] { run(again); }, "pass overwrite_output_dir"));
  again.output.overwrite_output_dir = true;
  {
    const io::FolderLock other_run(folder_ / "out");
    EXPECT_THROW(run(again), IoError);
  }
  auto diverging = again;
  diverging.training.learning_rate = 1e30;
  EXPECT_THROW(run(diverging), Error);
  EXPECT_EQ(checkpoints(), std::set<std::string>{"checkpoint-15"});
  run(again);
  EXPECT_EQ(checkpoints(), std::set<std::string>{"checkpoint-2"});
}

TEST_F(Finetune, EarlyStoppingSavesTheBestWeightsAndSurvivesResumingAndPruning) {
  // The better it learns, the worse it does on these.
  data::Examples contrary = reviews();
  for (data::Example& row : contrary.rows) row.label = row.line < 13 ? "negative" : "positive";
  const auto train_until = [&](const train::FinetuneOptions& chosen, int64_t stop, Values& losses) {
    int64_t step = 0;
    const auto watch = [&](const train::StepReport& report) {
      step = report.step;
      if (report.logged.contains("eval_loss")) losses.push_back(report.logged.at("eval_loss"));
    };
    return train::finetune(chosen, reviews(), contrary,
                           {.on_step = watch, .should_stop = [&] { return step == stop; }});
  };
  auto patient = options("whole");
  patient.training.num_train_epochs = 100;
  patient.training.eval_steps = 7;
  patient.training.early_stopping_patience = 3;
  patient.training.save_steps = 2;
  patient.output.save_total_limit = 1;
  Values losses;
  const train::TrainingResult result = train_until(patient, -1, losses);
  const auto best = std::ranges::min_element(losses);
  EXPECT_TRUE(result.finished);
  EXPECT_EQ(result.best_step, 7 * (best - losses.begin() + 1));
  EXPECT_EQ(result.steps, 7 * (best - losses.begin() + 4));
  EXPECT_EQ(result.metrics.at("eval_loss"), *best);
  EXPECT_EQ(inference::Pipeline(folder_ / "whole").evaluate(contrary).metrics.at("loss"), *best);

  patient.output.output_dir = folder_ / "out";
  train_until(patient, result.steps - 10, losses);
  patient.output.resume_from_checkpoint = "";
  for (int again = 0; again < 2; ++again) {  // The second time, the run has already ended.
    EXPECT_EQ(train_until(patient, -1, losses).steps, result.steps);
    EXPECT_TRUE(identical(weights("out"), weights("whole")));
  }
}

TEST_F(Finetune, TheBestModelNeedsValidationDataAndOneOfItsMetrics) {
  auto best = options();
  best.training.load_best_model_at_end = true;
  EXPECT_TRUE(throws([&] { train::finetune(best, reviews()); }, "need validation data"));
  best.training.metric_for_best_model = "bleu";
  EXPECT_TRUE(throws([&] { run(best); }, "must be one of accuracy"));

  best.training.metric_for_best_model = "eval_accuracy";
  best.training.num_train_epochs = 40;
  const train::TrainingResult result = train::finetune(best, reviews(), reviews());
  EXPECT_EQ(result.metrics.at("eval_accuracy"), 1);
  EXPECT_LT(result.best_step, result.steps);  // The first of equals.
}

TEST_F(Finetune, ACheckpointRestoresTheRandomStateAndLeavesAMisfitAlone) {
  nn::Linear saved(2, 3);
  set_random_state({.seed = UINT64_MAX, .step = 7, .site = 9});
  train::save_checkpoint(folder_ / "run.h5", saved);

  manual_seed(0);
  nn::Linear misfit(3, 2);
  EXPECT_TRUE(
      throws([&] { train::load_checkpoint(folder_ / "run.h5", misfit); }, "the model needs"));
  EXPECT_EQ(random_state().seed, 0);
  nn::Linear loaded(2, 3);
  train::load_checkpoint(folder_ / "run.h5", loaded);
  EXPECT_TRUE(identical(loaded.state_dict(), saved.state_dict()));
  EXPECT_EQ(random_state(), (RandomState{.seed = UINT64_MAX, .step = 7, .site = 9}));
}

}  // namespace
}  // namespace tapegrad::testing
