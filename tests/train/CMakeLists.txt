tapegrad_test(train SOURCES finetune_test.cpp labels_test.cpp metrics_test.cpp)
