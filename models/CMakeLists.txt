find_package(nlohmann_json REQUIRED)

tapegrad_layer(models USES nn io LIBRARIES nlohmann_json::nlohmann_json)
