tapegrad_layer(autograd
  SOURCES
    src/gradcheck.cpp
    src/gradient.cpp
    src/recompute.cpp
    src/record.cpp
    src/tape.cpp
    src/variable.cpp
  USES kernels)
