add_library(op_records STATIC
  elementwise_records.cpp network_records.cpp op_runner.cpp product_records.cpp
  recurrent_records.cpp shape_records.cpp)
target_link_libraries(op_records PUBLIC tapegrad_ops test_support)
target_compile_options(op_records PRIVATE -O0)

tapegrad_test(ops
  SOURCES memory_test.cpp op_test.cpp promotion_test.cpp
  LIBRARIES op_records
  TUNED)
target_compile_definitions(ops_test PRIVATE
  OPS_HEADERS="${PROJECT_SOURCE_DIR}/ops/include/tapegrad/ops")
