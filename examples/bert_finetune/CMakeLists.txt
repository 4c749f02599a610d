find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(bert_finetune console.cpp flags.cpp instruments.cpp main.cpp)
target_link_libraries(bert_finetune
  PRIVATE tapegrad::tapegrad CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(bert_finetune PRIVATE TAPEGRAD_VERSION="${PROJECT_VERSION}")
