// Stands in for the files beside it in a build without MPI.
#include <weft/core/check.h>
#include <weft/nn/distributed/mpi.h>
#include <weft/nn/distributed/mpi/launcher.h>

namespace weft {

Ranks launched_ranks() {
  WEFT_CHECK(mpi::launched_count() <= 1,
             "{} ranks were started, but this build of Weft has no MPI; install libopenmpi-dev and "
             "build it again",
             mpi::launched_count());
  return {};
}

std::optional<std::string> failure_to_print(const std::string& message) { return message; }

}  // namespace weft
