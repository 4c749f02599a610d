tapegrad_test(inference SOURCES pipeline_test.cpp)
