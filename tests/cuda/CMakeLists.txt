# The same tests run twice: on a GPU, where there is one, and with the backend's sources compiled for
# the CPU against stand-ins for the CUDA runtime and cuBLASLt.

find_package(CUDAToolkit REQUIRED)

get_target_property(kernel_sources cuda_host KERNEL_SOURCES)
set_source_files_properties(${kernel_sources} PROPERTIES
  LANGUAGE CXX
  COMPILE_OPTIONS "-include;emulation/device_code.h")
add_library(cuda_emulation OBJECT
  ${kernel_sources} emulation/blas.cpp emulation/runtime.cpp emulation/warps.cpp)
target_include_directories(cuda_emulation PRIVATE .)
target_link_libraries(cuda_emulation PRIVATE cuda_host)

add_library(cuda_cases OBJECT cuda_test.cpp)
target_link_libraries(cuda_cases PUBLIC op_records tapegrad_optim fmt::fmt)
target_compile_options(cuda_cases PRIVATE -O0)

function(cuda_test name)
  add_executable(${name}_test)
  target_link_libraries(${name}_test PRIVATE cuda_host ${ARGN})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

cuda_test(emulated_cuda cuda_cases cuda_emulation)
cuda_test(gpu cuda_cases cuda_kernels CUDA::cudart_static CUDA::cublasLt)
cuda_test(gpu_model reference_step cuda_kernels CUDA::cudart_static CUDA::cublasLt)
target_sources(gpu_model_test PRIVATE model_test.cpp)
set_tests_properties(gpu gpu_model PROPERTIES SKIP_REGULAR_EXPRESSION "no GPU to test on")

# For the tests of the program and the Python package, through TAPEGRAD_CUDA_MODULE.
add_library(emulated_cuda MODULE)
target_link_libraries(emulated_cuda PRIVATE cuda_host cuda_emulation tapegrad::tapegrad)
set_target_properties(emulated_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
