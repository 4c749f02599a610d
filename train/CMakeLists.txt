find_package(nlohmann_json REQUIRED)

tapegrad_layer(train USES tasks optim LIBRARIES nlohmann_json::nlohmann_json)
