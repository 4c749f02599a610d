#include "tapegrad/tasks/catalogue.h"

#include "support/throws.h"

namespace tapegrad::testing {
namespace {

TEST(Catalogue, EachTaskOptionExistsAndHasATask) {
  std::set<std::string_view> declared;
  for (tasks::TaskOptions options; const Option& option : options.table())
    declared.insert(option.name);
  std::set<std::string_view> used;
  for (const tasks::TaskDefinition& task : tasks::catalogue())
    used.insert(task.options.begin(), task.options.end());
  EXPECT_EQ(used, declared);
}

TEST(Catalogue, ATaskRefusesTheOptionsOfOthers) {
  EXPECT_NO_THROW(tasks::task_named("question_answering").check({.max_answer_length = 4}));
  EXPECT_TRUE(throws([] { tasks::task_named("regression").check({.max_answer_length = 4}); },
                     "max_answer_length is not a setting of the task regression"));
}

TEST(Catalogue, ASavedHeadLeadsBackToItsTask) {
  for (const tasks::TaskDefinition& task : tasks::catalogue()) {
    models::ModelConfig config{.problem_type = std::string(task.problem_type)};
    if (task.name == "reranking") config.finetuning.task_flags = {"reranking"};
    EXPECT_EQ(tasks::task_of({task.head}, config).name, task.name);
  }
  EXPECT_EQ(tasks::task_of({models::HeadKind::kSequenceClassification, {"one"}}, {}).name,
            "regression");
}

TEST(Catalogue, AFlagInTheConfigNamesATaskWhoseHeadLooksLikeAnothers) {
  EXPECT_EQ(tasks::task_of({models::HeadKind::kSequenceClassification, {"a", "b"}},
                           {.finetuning = {.task_flags = {"multi_label"}}})
                .name,
            "multi_label");
}

TEST(Predictions, PrintOnOneLineWithTheDigitsOfAFloat) {
  const io::Json json{
      {"a", io::Json::array({0.1F, 2.0F, 1e-7F, 3})}, {"b\n", "\xC3"}, {"c", io::Json::array()}};
  EXPECT_EQ(tasks::to_line(json), R"({"a": [0.1, 2.0, 1e-07, 3], "b\n": "�", "c": []})");
}

}  // namespace
}  // namespace tapegrad::testing
