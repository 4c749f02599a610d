add_library(op_records STATIC
  elementwise_records.cpp indexing_records.cpp loss_records.cpp network_records.cpp op_runner.cpp
  product_records.cpp recurrent_records.cpp reduction_records.cpp sequence_records.cpp
  shape_records.cpp)
target_link_libraries(op_records PUBLIC tapegrad_ops test_support)
target_compile_options(op_records PRIVATE -O0)

tapegrad_test(ops
  SOURCES memory_test.cpp op_test.cpp promotion_test.cpp
  LIBRARIES op_records
  TUNED)

set(op_names ${CMAKE_CURRENT_BINARY_DIR}/op_names.txt)
add_custom_command(TARGET ops_test POST_BUILD
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:tapegrad_ops> -DOUTPUT=${op_names}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/list_ops.cmake)
target_compile_definitions(ops_test PRIVATE OP_NAMES="${op_names}")
