find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

tapegrad_layer(core LIBRARIES nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
