find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# What the two programs share.
add_library(console STATIC console/console.cpp)
target_include_directories(console PUBLIC console)
target_link_libraries(console
  PUBLIC tapegrad::tapegrad CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(console PUBLIC TAPEGRAD_VERSION="${PROJECT_VERSION}")

add_subdirectory(bert_finetune)
add_subdirectory(whisper_transcribe)
if(NOT SKBUILD)
  add_subdirectory(mlp)
endif()
