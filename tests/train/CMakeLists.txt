tapegrad_test(train
  SOURCES finetune_test.cpp recovery_test.cpp sharing_test.cpp step_test.cpp
  LIBRARIES tapegrad_inference)

find_package(PkgConfig REQUIRED)
pkg_check_modules(OPEN_MPI QUIET ompi-c)
if(OPEN_MPI_FOUND)
  add_library(mpi_declarations OBJECT mpi_declarations.cpp)
  target_include_directories(mpi_declarations PRIVATE ${PROJECT_SOURCE_DIR}/train/src)
  target_include_directories(mpi_declarations SYSTEM PRIVATE ${OPEN_MPI_INCLUDE_DIRS})
  target_link_libraries(mpi_declarations PRIVATE tapegrad_core fmt::fmt)
endif()
