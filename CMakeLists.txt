cmake_minimum_required(VERSION 3.25)
project(tapegrad VERSION 0.2.0 LANGUAGES C CXX)

option(TAPEGRAD_BUILD_PYTHON "Build the Python package" OFF)
option(TAPEGRAD_BUILD_TESTS "Build the tests" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(warnings -Wall -Wextra -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers
  -Wno-subobject-linkage)  # Which takes the sources of a unity build for headers.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")

# Calls within the shared library can be inlined and need no indirection.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
string(APPEND CMAKE_SHARED_LINKER_FLAGS " -Wl,-Bsymbolic-functions")

include(GNUInstallDirs)
if(SKBUILD)
  set(library_folder tapegrad)
else()
  set(library_folder ${CMAKE_INSTALL_LIBDIR})
endif()
include(cmake/layers.cmake)

add_subdirectory(core)
add_subdirectory(kernels)
add_subdirectory(autograd)
add_subdirectory(ops)
add_subdirectory(optim)
add_subdirectory(nn)
add_subdirectory(io)
add_subdirectory(data)
add_subdirectory(models)
add_subdirectory(tasks)
add_subdirectory(inference)
add_subdirectory(train)
add_subdirectory(examples)

include(CheckLanguage)
check_language(CUDA)
find_package(CUDAToolkit 12 QUIET)
include(CMakeDependentOption)
cmake_dependent_option(TAPEGRAD_BUILD_CUDA "Build the CUDA backend" ON
  "CMAKE_CUDA_COMPILER;CUDAToolkit_FOUND" OFF)
if(TAPEGRAD_BUILD_CUDA)
  enable_language(CUDA)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # CMake knows it only from 3.25.2.
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_EXTENSIONS OFF)
  add_subdirectory(kernels/src/cuda)
  add_dependencies(bert_finetune tapegrad_cuda)
  add_dependencies(whisper_transcribe tapegrad_cuda)
endif()

include(cmake/install.cmake)

if(TAPEGRAD_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(TAPEGRAD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
