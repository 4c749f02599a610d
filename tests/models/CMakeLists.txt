tapegrad_test(models
  SOURCES bert_test.cpp reference_step_test.cpp same_bits_test.cpp
  LIBRARIES tapegrad_optim
  TUNED)
