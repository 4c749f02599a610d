find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(test_support STATIC support/temporary_folder.cpp support/tensors.cpp)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC tapegrad_core GTest::gtest_main)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(instruction_sets avx512 avx2 sse4)
else()
  set(instruction_sets neon)
endif()

# One program for each layer. It links only that layer, and so shows that the layer stands alone.
# With TUNED, the suites whose names begin with "Tuned" run once on each instruction set.
# Those that begin with "Stress" take long, and are left to `make stress`.
function(tapegrad_test layer)
  cmake_parse_arguments(PARSE_ARGV 1 test "TUNED" "" "SOURCES;LIBRARIES")
  add_executable(${layer}_test ${test_SOURCES})
  target_link_libraries(${layer}_test PRIVATE tapegrad_${layer} test_support ${test_LIBRARIES})
  target_compile_definitions(${layer}_test PRIVATE TEST_DATA="${PROJECT_SOURCE_DIR}/tests/fixtures")
  target_compile_options(${layer}_test PRIVATE -O0)
  set_target_properties(${layer}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${layer} COMMAND ${layer}_test --gtest_brief=1 --gtest_filter=-Tuned*:Stress*)
  set_tests_properties(${layer} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
  if(NOT test_TUNED)
    return()
  endif()
  foreach(set IN LISTS instruction_sets)
    add_test(NAME ${layer}_${set} COMMAND ${layer}_test --gtest_filter=Tuned*)
    set_tests_properties(${layer}_${set} PROPERTIES
      ENVIRONMENT TAPEGRAD_ISA=${set}
      SKIP_REGULAR_EXPRESSION "this CPU has no ${set}")
  endforeach()
endfunction()

foreach(layer core kernels autograd ops optim nn io data models tasks inference train)
  add_subdirectory(${layer})
endforeach()
add_subdirectory(fuzz)
if(TAPEGRAD_BUILD_CUDA)
  add_subdirectory(cuda)
endif()
