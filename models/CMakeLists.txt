find_package(nlohmann_json REQUIRED)

tapegrad_layer(models
  SOURCES
    src/bert.cpp
    src/bert_classifier.cpp
    src/bert_config.cpp
    src/bert_token_heads.cpp
    src/bert_weights.cpp
    src/bert_with_head.cpp
    src/family.cpp
    src/token_batch.cpp
  USES nn io
  LIBRARIES nlohmann_json::nlohmann_json)
