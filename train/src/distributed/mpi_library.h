#pragma once

// What we use of Open MPI's binary interface, which has not changed since version 3. It is declared
// here so that neither the build, the wheel nor a single process needs MPI. A test compares these
// declarations with Open MPI's own header.

#include "tapegrad/core/shared_library.h"

// NOLINTBEGIN(readability-identifier-naming)
struct ompi_communicator_t;
struct ompi_datatype_t;
struct ompi_errhandler_t;
struct ompi_info_t;
struct ompi_op_t;
struct ompi_request_t;
struct ompi_status_public_t;
// NOLINTEND(readability-identifier-naming)

namespace tapegrad::train {

struct Mpi {
  using Comm = ompi_communicator_t*;
  using Type = ompi_datatype_t*;
  using Request = ompi_request_t*;

  static constexpr int kThreadSerialized = 2;
  static constexpr int kCommTypeShared = 0;
  static constexpr int kAnySource = -1;
  static constexpr int kMaxErrorString = 256;

  // Global, since its plug-ins look for it.
  SharedLibrary library{"libmpi.so.40", RTLD_GLOBAL,
                        "several processes need Open MPI, such as Debian's openmpi-bin"};

  Comm world = library["ompi_mpi_comm_world"];
  Type byte = library["ompi_mpi_byte"];
  Type int32 = library["ompi_mpi_int32_t"];
  Type int64 = library["ompi_mpi_int64_t"];
  Type float32 = library["ompi_mpi_float"];
  Type float64 = library["ompi_mpi_double"];
  ompi_op_t* sum = library["ompi_mpi_op_sum"];
  ompi_info_t* no_info = library["ompi_mpi_info_null"];
  ompi_errhandler_t* errors_return = library["ompi_mpi_errors_return"];

  int (*init_thread)(int*, char***, int wanted, int* provided) = library["MPI_Init_thread"];
  int (*initialized)(int*) = library["MPI_Initialized"];
  int (*finalized)(int*) = library["MPI_Finalized"];
  int (*finalize)() = library["MPI_Finalize"];
  int (*abort)(Comm, int status) = library["MPI_Abort"];
  int (*error_string)(int status, char* text, int* length) = library["MPI_Error_string"];
  int (*comm_set_errhandler)(Comm, ompi_errhandler_t*) = library["MPI_Comm_set_errhandler"];
  int (*comm_dup)(Comm, Comm*) = library["MPI_Comm_dup"];
  int (*comm_rank)(Comm, int*) = library["MPI_Comm_rank"];
  int (*comm_size)(Comm, int*) = library["MPI_Comm_size"];
  int (*comm_split_type)(Comm, int, int key, ompi_info_t*, Comm*) = library["MPI_Comm_split_type"];
  int (*allgather)(const void*, int, Type, void*, int, Type, Comm) = library["MPI_Allgather"];

  int (*test)(Request*, int* done, ompi_status_public_t*) = library["MPI_Test"];
  int (*isend)(const void*, int, Type, int to, int tag, Comm, Request*) = library["MPI_Isend"];
  int (*irecv)(void*, int, Type, int from, int tag, Comm, Request*) = library["MPI_Irecv"];
  int (*ibcast)(void*, int, Type, int root, Comm, Request*) = library["MPI_Ibcast"];
  int (*iallreduce)(const void*, void*, int, Type, ompi_op_t*, Comm,
                    Request*) = library["MPI_Iallreduce"];
  int (*iallgatherv)(const void*, int, Type, void*, const int* counts, const int* starts, Type,
                     Comm, Request*) = library["MPI_Iallgatherv"];
};

}  // namespace tapegrad::train
