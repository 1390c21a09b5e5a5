// Ways for a job to start, wait and end, for test_library.py. Usage: weft-ranks-scenes SCENE
#include <mpi.h>
#include <sched.h>
#include <weft/nn/distributed/cores.h>
#include <weft/nn/distributed/gradient_exchange.h>
#include <weft/nn/distributed/mpi.h>
#include <weft/weft.h>

#include <csignal>
#include <iostream>

namespace {

using namespace weft;

void say(const std::string& line) { std::cout << line + '\n' << std::flush; }

/// `midway` runs after one of two buckets has set off. Returns the first weight's gradient.
int step(const Ranks& ranks, const std::function<void()>& midway) {
  const Params params;
  const Tensor first = params.root().param("first", {}, init::ones);
  const Tensor hidden = first * 2;
  add_gradient_hook(hidden, [&](const Tensor&) {
    midway();
    return Tensor();
  });
  const Tensor loss = hidden * params.root().param("last", {}, init::ones);
  GradientExchange(ranks, params, {.bucket_bytes = 1}).sum_during([&] { backward(loss); });
  return first.grad().item<int>();
}

/// With no leave for other threads to call MPI.
void own_mpi() {
  MPI_Init(nullptr, nullptr);
  const int gradient = step(launched_ranks(), [] {});
  int total = 0;
  MPI_Allreduce(&gradient, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  say(std::to_string(total));
}

void play(const std::string& scene) {
  if (scene == "own-mpi") return own_mpi();
  const Ranks ranks = launched_ranks();
  if (scene == "start") {
    int initialised = 0;
    MPI_Initialized(&initialised);
    const int threads = share_cores(ranks);
    cpu_set_t cores{};
    sched_getaffinity(0, sizeof cores, &cores);
    return say("mpi " + std::to_string(initialised) + " threads " + std::to_string(threads) +
               " cores " + std::to_string(CPU_COUNT(&cores)));
  }
  if (scene == "all-fail") throw Error("the same trouble");
  if (scene == "each-fails") throw Error("trouble " + std::to_string(ranks.index()));
  if (scene == "one-leaves" && ranks.index() == 1) return;
  step(ranks, [&] {
    if (scene == "all-fail-midway") throw Error("the same trouble");
    if (scene == "one-fails" && ranks.index() == 1) throw Error("my own trouble");
    if (scene == "one-is-killed" && ranks.index() == 1) std::raise(SIGKILL);
  });
  say("finished");
}

}  // namespace

int main(int argc, char** argv) {
  try {
    play(argc > 1 ? argv[1] : "");
  } catch (const Error& error) {
    if (const auto line = failure_to_print(error.what())) say(*line);
    return 3;
  }
}
