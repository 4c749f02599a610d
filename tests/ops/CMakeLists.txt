tapegrad_test(ops
  SOURCES
    elementwise_records.cpp
    memory_test.cpp
    network_records.cpp
    op_test.cpp
    product_records.cpp
    promotion_test.cpp
    shape_records.cpp
  TUNED)
target_compile_definitions(ops_test PRIVATE
  OPS_HEADERS="${PROJECT_SOURCE_DIR}/ops/include/tapegrad/ops")
