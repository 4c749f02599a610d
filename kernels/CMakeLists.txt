find_package(Eigen3 3.4 REQUIRED CONFIG)
find_package(hwy REQUIRED CONFIG)

file(GLOB_RECURSE cpu_sources CONFIGURE_DEPENDS src/cpu/*.cpp)
file(GLOB other_sources CONFIGURE_DEPENDS src/*.cpp src/reference/*.cpp)

tapegrad_layer(kernels
  SOURCES ${other_sources} ${cpu_sources}
  USES core
  LIBRARIES Eigen3::Eigen hwy::hwy hwy::hwy_contrib)

# The compiler fuses no multiply-add of its own: an element must get the same bits wherever in a
# loop it falls. No floating-point trap is ever enabled, so loops with a choice can be vectorized.
target_compile_options(tapegrad_kernels PRIVATE -ffp-contract=off -fno-trapping-math -fopenmp-simd)

# Highway compiles each kernel for SSE4, AVX2 and AVX-512, or for NEON, and picks one at run time.
# The kernels keep vectors in arrays, which SVE's sizeless types do not allow.
target_compile_definitions(tapegrad_kernels PRIVATE
  HWY_DISABLE_PCLMUL_AES
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
set_source_files_properties(${cpu_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set_source_files_properties(${cpu_sources} PROPERTIES COMPILE_OPTIONS -msse4.2)
endif()
