tapegrad_layer(nn
  SOURCES
    src/attention.cpp
    src/dropout.cpp
    src/embedding.cpp
    src/layer_norm.cpp
    src/linear.cpp
    src/lora.cpp
    src/lstm.cpp
    src/module.cpp
  USES ops)
