# The CUDA backend is a module that the library loads on first use, so one build runs on machines
# with and without a GPU.

set(host_sources
  call.cpp context.cpp device_arena.cpp matmul.cpp module.cpp nccl_group.cpp product_plan.cpp
  queue.cpp status.cpp stream.cpp switches.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS *.cu)

add_library(cuda_host OBJECT ${host_sources})
target_include_directories(cuda_host
  PUBLIC .. $<TARGET_PROPERTY:tapegrad_kernels,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(cuda_host SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(cuda_host PUBLIC fmt::fmt)

# The tests compile these for the CPU as well.
set_target_properties(cuda_host PROPERTIES KERNEL_SOURCES "${kernel_sources}")

add_library(cuda_kernels OBJECT ${kernel_sources})
target_link_libraries(cuda_kernels PRIVATE cuda_host INTERFACE CUDA::cudart_static CUDA::cublasLt)
target_compile_options(cuda_kernels PRIVATE --expt-relaxed-constexpr)
set_target_properties(cuda_kernels PROPERTIES
  CUDA_ARCHITECTURES "75-real;80-real;90"
  EXPORT_COMPILE_COMMANDS OFF)

# Compiled in every build, so that it cannot rot.
add_library(cuda_without_cudnn OBJECT no_cudnn.cpp)
target_link_libraries(cuda_without_cudnn PRIVATE cuda_host)

# cuDNN's frontend is headers only, and comes as the Python package nvidia-cudnn-frontend.
file(GLOB packages ${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/include)
find_path(CUDNN_FRONTEND_INCLUDE_DIR cudnn_frontend.h HINTS ${packages})
find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
if(CUDNN_FRONTEND_INCLUDE_DIR AND CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY)
  add_library(cuda_cudnn OBJECT cudnn.cpp)
  target_include_directories(cuda_cudnn SYSTEM PRIVATE ${CUDNN_FRONTEND_INCLUDE_DIR} ${CUDNN_INCLUDE_DIR})
  target_compile_definitions(cuda_cudnn PRIVATE CUDNN_FRONTEND_SKIP_JSON_LIB)
  target_compile_options(cuda_cudnn PRIVATE -O1)
  target_link_libraries(cuda_cudnn PRIVATE cuda_host INTERFACE ${CUDNN_LIBRARY})
  set_target_properties(cuda_cudnn PROPERTIES FOUND ON)
else()
  message(STATUS "cuDNN or its frontend was not found, so attention will not use tensor cores")
  add_library(cuda_cudnn ALIAS cuda_without_cudnn)
endif()

add_library(tapegrad_cuda MODULE)
target_link_libraries(tapegrad_cuda PRIVATE cuda_host cuda_kernels cuda_cudnn tapegrad::tapegrad)
target_link_options(tapegrad_cuda PRIVATE LINKER:--no-undefined)
set_target_properties(tapegrad_cuda PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  INSTALL_RPATH "$ORIGIN;${CUDAToolkit_LIBRARY_DIR}")
install(TARGETS tapegrad_cuda DESTINATION ${CMAKE_INSTALL_LIBDIR})
