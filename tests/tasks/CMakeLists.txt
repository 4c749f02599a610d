tapegrad_test(tasks SOURCES catalogue_test.cpp metrics_test.cpp)
