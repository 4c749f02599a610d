tapegrad_test(nn SOURCES lstm_test.cpp module_test.cpp)
