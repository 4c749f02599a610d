tapegrad_layer(optim
  SOURCES
    src/adamw.cpp
    src/clip.cpp
    src/optimizer.cpp
    src/schedule.cpp
    src/sgd.cpp
  USES autograd)
