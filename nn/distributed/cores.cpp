#include <sched.h>
#include <unistd.h>
#include <weft/device/cpu/cpu_quota.h>
#include <weft/device/cpu/threads.h>
#include <weft/nn/distributed/cores.h>
#include <weft/nn/distributed/transport.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

namespace weft {
namespace {

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

/// Open MPI 5 passes on no options, so only ranks that mpirun itself started can learn of them.
bool is_child_of_mpirun_with_no_binding() {
  std::ifstream command("/proc/" + std::to_string(getppid()) + "/cmdline");
  std::string word;
  if (!std::getline(command, word, '\0') || !word.ends_with("prterun")) return false;
  while (std::getline(command, word, '\0')) {
    for (const char* option : {"-bind-to", "-map-by", "-cpu-set", "-cpu-list", "-rankfile",
                               "binding_policy", "mapping_policy"}) {
      if (word.contains(option)) return false;
    }
  }
  return true;
}

bool is_tied_to_a_core_by_default(const Ranks& ranks) {
  const std::array choices{"OMPI_MCA_hwloc_base_binding_policy",
                           "OMPI_MCA_rmaps_base_mapping_policy",
                           "OMPI_MCA_hwloc_base_cpu_list",
                           "OMPI_MCA_hwloc_base_cpu_set",
                           "OMPI_MCA_orte_rankfile",
                           "PRTE_MCA_hwloc_default_binding_policy",
                           "PRTE_MCA_rmaps_default_mapping_policy"};
  return ranks.count() <= 2 && std::ranges::none_of(choices, is_set) &&
         (is_set("OMPI_MCA_orte_bound_at_launch") || is_child_of_mpirun_with_no_binding());
}

void take_launchers_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(getppid(), sizeof cores, &cores) == 0)
    sched_setaffinity(0, sizeof cores, &cores);
}

/// Each CPU is split evenly between the ranks that may run on it.
int own_share(const Ranks& ranks) {
  cpu_set_t own{};
  sched_getaffinity(0, sizeof own, &own);
  std::vector<double> users(CPU_SETSIZE);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) users[cpu] = CPU_ISSET(cpu, &own) ? 1 : 0;
  if (ranks.count() > 1) ranks.transport().sum_on_machine(users);
  double share = 1e-6;  // so that three thirds make a whole
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) share += CPU_ISSET(cpu, &own) ? 1 / users[cpu] : 0;
  const int quota = cpu::cpu_quota().value_or(CPU_SETSIZE) / ranks.count_on_machine();
  return std::max(1, std::min(static_cast<int>(share), quota));
}

}  // namespace

int share_cores(const Ranks& ranks) {
  if (is_tied_to_a_core_by_default(ranks)) {
    take_launchers_cores();
  } else if (ranks.count() == 1) {
    return num_threads();
  }
  const int share = own_share(ranks);
  std::vector<double> counts(ranks.count());
  counts[ranks.index()] = is_set("OMP_NUM_THREADS") ? num_threads() : share;
  ranks.sum(counts);
  return static_cast<int>(std::ranges::min(counts));
}

}  // namespace weft
