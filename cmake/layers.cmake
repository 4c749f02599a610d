find_package(fmt REQUIRED)

# Shared, so that users need none of our dependencies' development files, and so that the CUDA
# module can join it. A wheel cannot hold the links that a version would add.
add_library(tapegrad SHARED)
if(NOT SKBUILD)
  set_target_properties(tapegrad PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
add_library(tapegrad::tapegrad ALIAS tapegrad)
target_compile_features(tapegrad PUBLIC cxx_std_20)

# Declares the current folder as the layer `tapegrad_<name>` and adds it to the one library.
# A layer sees its own headers and those of the layers it USES, so an upward include fails to
# compile. Headers in include/ are public. Those in internal/ are for higher layers and may name
# vendor LIBRARIES, which users never see. SOURCES are all of src/ unless they are listed.
function(tapegrad_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;USES;LIBRARIES")
  list(TRANSFORM layer_USES PREPEND tapegrad_)
  if(NOT layer_SOURCES)
    file(GLOB_RECURSE layer_SOURCES CONFIGURE_DEPENDS src/*.cpp)
  endif()

  add_library(tapegrad_${name} STATIC ${layer_SOURCES})
  target_include_directories(tapegrad_${name} PUBLIC include internal PRIVATE src)
  target_link_libraries(tapegrad_${name} PUBLIC ${layer_USES} PRIVATE fmt::fmt ${layer_LIBRARIES})

  target_sources(tapegrad PRIVATE $<TARGET_OBJECTS:tapegrad_${name}>)
  target_include_directories(tapegrad PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  target_link_libraries(tapegrad PRIVATE fmt::fmt ${layer_LIBRARIES})
  if(NOT SKBUILD)
    install(DIRECTORY include/ TYPE INCLUDE)
  endif()
endfunction()
