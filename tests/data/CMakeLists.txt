tapegrad_test(data SOURCES batching_test.cpp labels_test.cpp reader_test.cpp tags_test.cpp)
