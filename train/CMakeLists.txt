find_package(nlohmann_json REQUIRED)

tapegrad_layer(train
  SOURCES
    src/batching.cpp
    src/best_model.cpp
    src/checkpoint.cpp
    src/classification.cpp
    src/examples.cpp
    src/finetune.cpp
    src/labels.cpp
    src/pipeline.cpp
    src/run_folder.cpp
    src/run_state.cpp
    src/text_encoder.cpp
    src/trainer.cpp
    src/training_options.cpp
  USES models optim
  LIBRARIES nlohmann_json::nlohmann_json)
