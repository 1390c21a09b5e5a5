// Joining the other ranks. A program that includes this links weft::distributed.
#pragma once

#include <weft/nn/distributed/ranks.h>

#include <optional>
#include <string>

namespace weft {

/// The ranks that mpirun or srun started, or this process alone, in which case MPI is not started.
/// Every call returns the same ones. When the process exits with status 0 it leaves MPI in good
/// order, and with any other it ends the whole job. A program that has initialised MPI itself gets
/// MPI_COMM_WORLD's ranks, and finalises or aborts by itself too.
Ranks launched_ranks();

/// For a process that is about to exit because of `message`: what it should print. That is nothing
/// if every rank has failed and the first has the same message, and otherwise names the rank, if
/// there are several. It waits up to two seconds for the others, and the ranks are no use after it.
std::optional<std::string> failure_to_print(const std::string& message);

}  // namespace weft
