find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
  OUTPUT_VARIABLE pybind11_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(pybind11 3 REQUIRED CONFIG)

file(GLOB_RECURSE bindings CONFIGURE_DEPENDS src/*.cpp)
pybind11_add_module(_C NO_EXTRAS ${bindings})
target_include_directories(_C PRIVATE src)
target_link_libraries(_C PRIVATE tapegrad::tapegrad)
target_compile_definitions(_C PRIVATE TAPEGRAD_VERSION="${PROJECT_VERSION}")

if(SKBUILD)
  set_target_properties(_C PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS _C DESTINATION ${library_folder})
  return()
endif()

# In a checkout, build/python/ holds an importable package: the module, and links to the sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tapegrad)
set_target_properties(_C PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tapegrad tapegrad/*)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tapegrad/${source} ${package}/${source} SYMBOLIC)
endforeach()
