#pragma once

#include <cstdlib>
#include <initializer_list>

namespace weft::mpi {

/// How many processes were started with this one, by Open MPI's mpirun, MPICH's or Slurm's srun.
inline long launched_count() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(variable)) return std::strtol(count, nullptr, 10);
  }
  return 1;
}

}  // namespace weft::mpi
