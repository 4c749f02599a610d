find_package(nlohmann_json REQUIRED)

tapegrad_layer(models
  SOURCES
    src/beam_search.cpp
    src/bert.cpp
    src/bert_classifier.cpp
    src/bert_config.cpp
    src/bert_token_heads.cpp
    src/bert_weights.cpp
    src/bert_with_head.cpp
    src/config_reader.cpp
    src/family.cpp
    src/reranker.cpp
    src/token_batch.cpp
    src/weights.cpp
    src/whisper/config.cpp
    src/whisper/decoder.cpp
    src/whisper/encoder.cpp
    src/whisper/generation.cpp
    src/whisper/generation_config.cpp
    src/whisper/layer.cpp
    src/whisper/log_mel.cpp
    src/whisper/model.cpp
    src/whisper/state.cpp
    src/whisper/steady_sound.cpp
    src/whisper/timestamps.cpp
    src/whisper/transcriber.cpp
  USES nn io
  LIBRARIES nlohmann_json::nlohmann_json)
