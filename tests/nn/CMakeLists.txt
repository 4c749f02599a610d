tapegrad_test(nn SOURCES module_test.cpp)
