option(TAPEGRAD_BUILD_FUZZER "Build the libFuzzer program, which needs Clang" OFF)

# Every build declares these, so that scripts/lint can check them, but only the fuzzer compiles them.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL
  checkpoint.cpp
  config.cpp
  delimited.cpp
  examples.cpp
  fuzzer.cpp
  json_table.cpp
  pytorch.cpp
  safetensors.cpp
  tokenizer.cpp
  workbook.cpp)
target_link_libraries(fuzz_targets PUBLIC tapegrad_data PkgConfig::ARCHIVES)
target_include_directories(fuzz_targets PUBLIC
  .. ${PROJECT_SOURCE_DIR}/io/src ${PROJECT_SOURCE_DIR}/models/src
  $<TARGET_PROPERTY:tapegrad_models,INTERFACE_INCLUDE_DIRECTORIES>)

if(TAPEGRAD_BUILD_FUZZER)
  # Linking the models layer for its one parser would compile every kernel.
  set(parser bert/config.cpp bert/family.cpp config_reader.cpp deberta/config.cpp model_config.cpp
    modernbert/config.cpp)
  list(TRANSFORM parser PREPEND ${PROJECT_SOURCE_DIR}/models/src/)
  add_executable(fuzzer ${parser} ../support/temporary_folder.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
