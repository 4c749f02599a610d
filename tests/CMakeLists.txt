find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(test_support STATIC support/temporary_folder.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC tapegrad_core GTest::gmock_main)

# One program for each layer. It links only that layer, and so shows that the layer stands alone.
function(tapegrad_test layer)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(${layer}_test ${test_SOURCES})
  target_link_libraries(${layer}_test PRIVATE tapegrad_${layer} test_support ${test_LIBRARIES})
  target_compile_definitions(${layer}_test PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
  target_compile_options(${layer}_test PRIVATE -O0)
  set_target_properties(${layer}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${layer} COMMAND ${layer}_test --gtest_brief=1)
  set_tests_properties(${layer} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

add_subdirectory(core)
add_subdirectory(io)
