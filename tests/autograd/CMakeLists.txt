# The tape is exercised through ops.
tapegrad_test(autograd SOURCES tape_test.cpp LIBRARIES tapegrad_ops)
