find_package(Eigen3 3.4 REQUIRED CONFIG)
find_package(hwy REQUIRED CONFIG)

set(cpu_sources
  src/cpu/attention.cpp
  src/cpu/cross_entropy.cpp
  src/cpu/elementwise.cpp
  src/cpu/indexing.cpp
  src/cpu/instruction_set.cpp
  src/cpu/products/integer_product.cpp
  src/cpu/layer_norm.cpp
  src/cpu/lstm.cpp
  src/cpu/products/matmul.cpp
  src/cpu/optimizers.cpp
  src/cpu/products/packing.cpp
  src/cpu/products/product.cpp
  src/cpu/reduce.cpp
  src/cpu/products/rounding.cpp
  src/cpu/runs.cpp
  src/cpu/softmax.cpp)

tapegrad_layer(kernels
  SOURCES
    src/backend.cpp
    src/creation.cpp
    src/precision.cpp
    src/sequences.cpp
    src/tensor_math.cpp
    src/time_steps.cpp
    src/reference/attention.cpp
    src/reference/elementwise.cpp
    src/reference/indexing.cpp
    src/reference/lstm.cpp
    src/reference/matmul.cpp
    src/reference/optimizers.cpp
    src/reference/rowwise.cpp
    ${cpu_sources}
  USES core
  LIBRARIES Eigen3::Eigen hwy::hwy)

# The compiler fuses no multiply-add of its own: an element must get the same bits wherever in a
# loop it falls.
target_compile_options(tapegrad_kernels PRIVATE -ffp-contract=off -fopenmp-simd)

# Highway compiles each kernel for SSE4, AVX2 and AVX-512, or for NEON, and picks one at run time.
# The kernels keep vectors in arrays, which SVE's sizeless types do not allow.
target_compile_definitions(tapegrad_kernels PRIVATE
  HWY_DISABLE_PCLMUL_AES
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
set_source_files_properties(${cpu_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set_source_files_properties(${cpu_sources} PROPERTIES COMPILE_OPTIONS -msse4.2)
endif()
