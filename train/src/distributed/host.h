#pragma once

// How the ranks of one host divide its CPUs.

#include <sched.h>

#include <cstdlib>
#include <span>

namespace tapegrad::train {

inline bool has_variable(const char* name) { return std::getenv(name) != nullptr; }

cpu_set_t affinity();

/// Whether mpirun was told how to bind the ranks. In Open MPI 5 only those on its own host can
/// tell.
bool sees_binding_request();

/// Sets the default number of threads, given each local rank's affinity.
///
/// A binding that the user or Slurm asked for stays. mpirun's own gives each of two ranks a single
/// core, whatever the host has. So that is replaced by equal runs of neighbouring cores.
void take_share_of_cpus(std::span<const cpu_set_t> affinities, int local_rank,
                        bool binding_was_requested);

}  // namespace tapegrad::train
