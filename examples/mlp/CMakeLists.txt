# A project of its own, as a user of an installed tapegrad would write it.
cmake_minimum_required(VERSION 3.25)
project(mlp LANGUAGES CXX)

if(NOT TARGET tapegrad::tapegrad)
  find_package(tapegrad 0.1 REQUIRED)
endif()

add_executable(mlp mlp.cpp)
target_link_libraries(mlp PRIVATE tapegrad::tapegrad)
