tapegrad_test(kernels SOURCES creation_test.cpp)
