find_package(nlohmann_json REQUIRED)

tapegrad_layer(train
  SOURCES
    src/batching.cpp
    src/best_model.cpp
    src/checkpoint.cpp
    src/embedder.cpp
    src/evaluation.cpp
    src/finetune.cpp
    src/finetuning_task.cpp
    src/labels.cpp
    src/pipeline.cpp
    src/prediction.cpp
    src/run_folder.cpp
    src/run_state.cpp
    src/sentence_config.cpp
    src/text_encoder.cpp
    src/trainer.cpp
    src/training_options.cpp
    src/data/conll_source.cpp
    src/data/examples.cpp
    src/data/line_source.cpp
    src/data/sampling.cpp
    src/data/squad_source.cpp
    src/data/table_source.cpp
    src/metrics/answers.cpp
    src/metrics/classes.cpp
    src/metrics/correlation.cpp
    src/metrics/entities.cpp
    src/report/charts.cpp
    src/report/model_card.cpp
    src/report/page.cpp
    src/report/report.cpp
    src/tasks/catalogue.cpp
    src/tasks/classification.cpp
    src/tasks/masked_lm.cpp
    src/tasks/multi_label.cpp
    src/tasks/question_answering.cpp
    src/tasks/regression.cpp
    src/tasks/text_task.cpp
    src/tasks/token_classification.cpp
    src/tasks/windows.cpp
  USES models optim
  LIBRARIES nlohmann_json::nlohmann_json)
