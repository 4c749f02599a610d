// Compiles only if our declarations of Open MPI are those of its header.

#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include "distributed/mpi_library.h"

namespace tapegrad::train {

template <class Function>
consteval bool matches(Function Mpi::* /*ours*/, Function /*theirs*/) {
  return true;
}

static_assert(matches(&Mpi::init_thread, &MPI_Init_thread));
static_assert(matches(&Mpi::initialized, &MPI_Initialized));
static_assert(matches(&Mpi::finalized, &MPI_Finalized));
static_assert(matches(&Mpi::comm_dup, &MPI_Comm_dup));
static_assert(matches(&Mpi::finalize, &MPI_Finalize));
static_assert(matches(&Mpi::abort, &MPI_Abort));
static_assert(matches(&Mpi::error_string, &MPI_Error_string));
static_assert(matches(&Mpi::comm_set_errhandler, &MPI_Comm_set_errhandler));
static_assert(matches(&Mpi::comm_rank, &MPI_Comm_rank));
static_assert(matches(&Mpi::comm_size, &MPI_Comm_size));
static_assert(matches(&Mpi::comm_split_type, &MPI_Comm_split_type));
static_assert(matches(&Mpi::allgather, &MPI_Allgather));
static_assert(matches(&Mpi::test, &MPI_Test));
static_assert(matches(&Mpi::isend, &MPI_Isend));
static_assert(matches(&Mpi::irecv, &MPI_Irecv));
static_assert(matches(&Mpi::ibcast, &MPI_Ibcast));
static_assert(matches(&Mpi::iallreduce, &MPI_Iallreduce));
static_assert(matches(&Mpi::iallgatherv, &MPI_Iallgatherv));

static_assert(Mpi::kThreadSerialized == MPI_THREAD_SERIALIZED);
static_assert(Mpi::kCommTypeShared == MPI_COMM_TYPE_SHARED);
static_assert(Mpi::kAnySource == MPI_ANY_SOURCE);
static_assert(Mpi::kMaxErrorString == MPI_MAX_ERROR_STRING);

}  // namespace tapegrad::train
