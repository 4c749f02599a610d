find_package(OpenMP REQUIRED COMPONENTS CXX)

tapegrad_layer(core
  SOURCES
    src/arena.cpp
    src/dtype.cpp
    src/random.cpp
    src/shape.cpp
    src/storage.cpp
    src/tensor.cpp
    src/threads.cpp
  LIBRARIES OpenMP::OpenMP_CXX)
