tapegrad_test(core
  SOURCES arena_test.cpp error_test.cpp option_test.cpp random_test.cpp tensor_test.cpp threads_test.cpp
  LIBRARIES rapidcheck)
