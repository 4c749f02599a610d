# The CUDA backend is a module that the library loads on first use, so one build runs on machines
# with and without a GPU.

find_package(CUDAToolkit REQUIRED)

set(host_sources call.cpp context.cpp device_arena.cpp matmul.cpp module.cpp status.cpp)
set(kernel_sources attention.cu elementwise.cu indexing.cu layer_norm.cu optimizers.cu reduce.cu softmax.cu)

add_library(cuda_host OBJECT ${host_sources})
target_include_directories(cuda_host
  PUBLIC .. $<TARGET_PROPERTY:tapegrad_kernels,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(cuda_host SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(cuda_host PUBLIC fmt::fmt)

# The tests compile these for the CPU as well.
list(TRANSFORM kernel_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_target_properties(cuda_host PROPERTIES KERNEL_SOURCES "${kernel_sources}")

add_library(cuda_kernels OBJECT ${kernel_sources})
target_link_libraries(cuda_kernels PRIVATE cuda_host)
set_target_properties(cuda_kernels PROPERTIES
  CUDA_ARCHITECTURES "75-real;80-real;90"
  EXPORT_COMPILE_COMMANDS OFF)

add_library(tapegrad_cuda MODULE)
target_link_libraries(tapegrad_cuda
  PRIVATE cuda_host cuda_kernels tapegrad::tapegrad CUDA::cudart_static CUDA::cublasLt)
target_link_options(tapegrad_cuda PRIVATE LINKER:--no-undefined)
set_target_properties(tapegrad_cuda PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  INSTALL_RPATH "$ORIGIN;${CUDAToolkit_LIBRARY_DIR}")
install(TARGETS tapegrad_cuda DESTINATION ${CMAKE_INSTALL_LIBDIR})
