add_library(reference_step STATIC reference_step.cpp)
target_link_libraries(reference_step PUBLIC tapegrad_models tapegrad_optim test_support)
target_compile_options(reference_step PRIVATE -O0)

tapegrad_test(models
  SOURCES beam_search_test.cpp bert_test.cpp encoder_model_test.cpp same_bits_test.cpp
    whisper_state_test.cpp
  LIBRARIES reference_step
  TUNED)
