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

add_library(cudnn_loader OBJECT cudnn_loader.cpp)
target_link_libraries(cudnn_loader PRIVATE cuda_host)

# Modules lie beside the library.
function(cuda_module name)
  add_library(${name} MODULE)
  target_link_libraries(${name} PRIVATE ${ARGN} tapegrad::tapegrad)
  target_link_options(${name} PRIVATE LINKER:--no-undefined)
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    BUILD_RPATH $ORIGIN
    INSTALL_RPATH $ORIGIN
    INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${name} DESTINATION ${library_folder})
endfunction()

cuda_module(tapegrad_cuda cuda_host cuda_kernels cudnn_loader)

# cuDNN's frontend is headers only, and comes as the Python package nvidia-cudnn-frontend.
file(GLOB packages ${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages)
find_path(CUDNN_FRONTEND_INCLUDE_DIR cudnn_frontend.h HINTS ${packages} PATH_SUFFIXES include)
find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
if(NOT (CUDNN_FRONTEND_INCLUDE_DIR AND CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY))
  message(STATUS "cuDNN or its frontend was not found, so attention will not use tensor cores")
  return()
endif()

add_library(cudnn_graphs OBJECT cudnn.cpp)
target_include_directories(cudnn_graphs SYSTEM PRIVATE ${CUDNN_FRONTEND_INCLUDE_DIR} ${CUDNN_INCLUDE_DIR})
target_compile_definitions(cudnn_graphs PRIVATE CUDNN_FRONTEND_SKIP_JSON_LIB)
target_compile_options(cudnn_graphs PRIVATE -O1)
target_link_libraries(cudnn_graphs PRIVATE cuda_host INTERFACE ${CUDNN_LIBRARY} CUDA::cudart_static)
# cuDNN compiles its kernels with NVRTC, which it finds more surely when that is already loaded.
cuda_module(tapegrad_cudnn cudnn_graphs fmt::fmt -Wl,--no-as-needed CUDA::nvrtc -Wl,--as-needed)
add_dependencies(tapegrad_cuda tapegrad_cudnn)
