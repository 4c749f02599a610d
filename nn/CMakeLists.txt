tapegrad_layer(nn
  SOURCES
    src/attention.cpp
    src/convolution.cpp
    src/dropout.cpp
    src/embedding.cpp
    src/kv_cache.cpp
    src/layer_norm.cpp
    src/linear.cpp
    src/lora.cpp
    src/lstm.cpp
    src/module.cpp
  USES ops)
