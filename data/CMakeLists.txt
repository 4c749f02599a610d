find_package(nlohmann_json REQUIRED)

tapegrad_layer(data USES io LIBRARIES nlohmann_json::nlohmann_json)
