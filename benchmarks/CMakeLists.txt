find_package(hwy REQUIRED CONFIG)

# Compiled as the kernels are, so that it runs on the instruction set that they do.
add_executable(fma_peak fma_peak.cpp)
target_include_directories(fma_peak PRIVATE .)
target_link_libraries(fma_peak PRIVATE tapegrad_kernels hwy::hwy)
target_compile_definitions(fma_peak PRIVATE $<TARGET_PROPERTY:tapegrad_kernels,COMPILE_DEFINITIONS>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(fma_peak PRIVATE -msse4.2)
endif()

add_executable(gpu_steps gpu_steps.cpp)
target_link_libraries(gpu_steps PRIVATE tapegrad::tapegrad)
