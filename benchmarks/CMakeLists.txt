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

if(TAPEGRAD_BUILD_CUDA)
  add_executable(gpu_counts gpu_counts.cpp idle_cuda.cpp $<TARGET_OBJECTS:cuda_kernels>)
  target_link_libraries(gpu_counts PRIVATE cuda_host tapegrad::tapegrad CUDA::cudart CUDA::cublasLt)
  set_target_properties(gpu_counts PROPERTIES CUDA_RUNTIME_LIBRARY None)
endif()
