find_package(nlohmann_json REQUIRED)

tapegrad_layer(tasks USES data models LIBRARIES nlohmann_json::nlohmann_json)
