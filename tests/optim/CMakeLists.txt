tapegrad_test(optim SOURCES optimizer_test.cpp TUNED)
