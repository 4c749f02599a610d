# The same tests run twice: on a GPU, where there is one, and with the backend's sources compiled for
# the CPU against stand-ins for the CUDA runtime, cuBLASLt and cuDNN.

get_target_property(kernel_sources cuda_host KERNEL_SOURCES)
set_source_files_properties(${kernel_sources} PROPERTIES
  LANGUAGE CXX
  COMPILE_OPTIONS "-include;emulation/device_code.h;-Wno-unknown-pragmas")
add_library(cuda_emulation OBJECT
  ${kernel_sources}
  emulation/blas.cpp emulation/blocks.cpp emulation/cudnn.cpp emulation/memory.cpp
  emulation/streams.cpp)
target_include_directories(cuda_emulation PRIVATE .)
target_link_libraries(cuda_emulation PRIVATE cuda_host)

add_library(cuda_cases OBJECT cuda_test.cpp precision_test.cpp)
target_link_libraries(cuda_cases PUBLIC op_records tapegrad_optim fmt::fmt)
target_compile_options(cuda_cases PRIVATE -O0)

function(cuda_test name)
  add_executable(${name}_test)
  target_link_libraries(${name}_test PRIVATE cuda_host ${ARGN})
  set_target_properties(${name}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
    BUILD_RPATH $ORIGIN/..)  # For cuDNN's module.
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

cuda_test(emulated_cuda cuda_cases cuda_emulation)
cuda_test(gpu cuda_cases cuda_kernels cudnn_loader)
cuda_test(gpu_model reference_step cuda_kernels cudnn_loader)
cuda_test(emulated_model reference_step cuda_emulation)
target_sources(gpu_model_test PRIVATE model_test.cpp)
target_sources(emulated_model_test PRIVATE model_test.cpp)
target_compile_options(gpu_model_test PRIVATE -O0)
target_compile_options(emulated_model_test PRIVATE -O0 -DEMULATED)
# The reference step takes minutes to emulate, and is left to `make gpu-faults`.
set_tests_properties(emulated_model PROPERTIES ENVIRONMENT GTEST_FILTER=-*ReferenceStep)
set_tests_properties(gpu gpu_model PROPERTIES SKIP_REGULAR_EXPRESSION "no GPU to test on")

# The real cuDNN plans and compiles our graphs for GPUs that are only described to it.
if(TARGET cudnn_graphs)
  add_library(described_driver SHARED described/driver.cpp)
  set_target_properties(described_driver PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY described)
  cuda_test(cudnn_plans cuda_kernels cudnn_graphs tapegrad_kernels test_support)
  target_sources(cudnn_plans_test PRIVATE described/plans_test.cpp)
  target_link_options(cudnn_plans_test PRIVATE LINKER:--wrap=cudaGetDevice,--wrap=cudaGetDeviceProperties)
  add_dependencies(cudnn_plans_test described_driver)
  set_tests_properties(cudnn_plans PROPERTIES ENVIRONMENT_MODIFICATION
    "LD_LIBRARY_PATH=path_list_prepend:${CUDAToolkit_LIBRARY_DIR};LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:described_driver>")
endif()

# For the tests of the program and the Python package, through TAPEGRAD_CUDA_MODULE.
add_library(emulated_cuda MODULE)
target_link_libraries(emulated_cuda PRIVATE cuda_host cuda_emulation tapegrad::tapegrad)
# It also goes by NCCL's name, so that the backend finds that library already loaded.
find_file(NCCL_HEADER nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NCCL_HEADER)
  target_sources(emulated_cuda PRIVATE emulation/nccl.cpp)
  target_include_directories(emulated_cuda PRIVATE .)
  target_link_options(emulated_cuda PRIVATE LINKER:-soname,libnccl.so.2)
endif()
set_target_properties(emulated_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
