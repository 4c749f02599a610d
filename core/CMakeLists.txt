find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

tapegrad_layer(core
  SOURCES
    src/arena.cpp
    src/cgroups.cpp
    src/chrome_trace.cpp
    src/device.cpp
    src/dtype.cpp
    src/error.cpp
    src/free_list.cpp
    src/instrument.cpp
    src/memory_limit.cpp
    src/memory_log.cpp
    src/pool.cpp
    src/profile.cpp
    src/profile_table.cpp
    src/random.cpp
    src/shape.cpp
    src/storage.cpp
    src/tensor.cpp
    src/threads.cpp
  LIBRARIES nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
