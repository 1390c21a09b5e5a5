// weft-bench: times workloads and prints a line of JSON for each.
#include <fmt/format.h>
#include <sys/resource.h>
#include <weft/weft.h>

#include <algorithm>
#include <chrono>

#include "cli/command.h"
#include "ops.h"
#include "workloads.h"

namespace {

using namespace weft;

/// Runs for `seconds`, and at least `min_runs` times. A GPU is waited for after every ten runs.
double median_ms(const std::function<void()>& run, double seconds, std::size_t min_runs) {
  using Clock = std::chrono::steady_clock;
  const int together = default_device() == Device::cpu() ? 1 : 10;
  std::vector<double> times;
  for (double total = 0; total < 1000 * seconds || times.size() < min_runs; total += times.back()) {
    const Clock::time_point started = Clock::now();
    for (int i = 0; i < together; ++i) run();
    synchronize();
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - started).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2] / together;
}

/// The process's peak resident size so far, or what it has reserved of a GPU: name one workload
/// to get its own.
long peak_mb() {
  if (default_device() != Device::cpu()) return static_cast<long>(peak_reserved() >> 20);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024;
}

}  // namespace

int main(int argc, char** argv) {
  return cli::run_main("weft-bench", [&] {
    std::vector<std::string> names;
    double seconds = 2;
    cli::Command command("weft-bench", "Times workloads, and prints a line of JSON for each.");
    bool list_ops = false;
    CLI::App* what = command.add_option_group("What to do")->require_option(1);
    what->add_option("name", names, bench::workload_names());
    what->add_flag("--list-ops", list_ops, "Print the names that OP may have");
    command.add_option("--seconds", seconds, "How long to time each one")
        ->check(CLI::Range(0.0, 3600.0));
    command.add_flag_callback(
        "--vendor-softmax", [] { set_softmax_implementation(SoftmaxImplementation::Vendor); },
        "Use oneDNN's or cuDNN's softmax");
    command.add_precision();
    command.read(argc, argv);
    const UseDevice use(command.device());

    if (list_ops) std::ranges::for_each(bench::op_names(), cli::print_line);
    for (const std::string& name : names) {
      const bench::Workload workload = bench::make_workload(name, command.precision());
      median_ms(workload.run, seconds / 4, 2);
      const double ms = median_ms(workload.run, seconds, 5);
      cli::print_line(fmt::format(
          R"({{"name": "{}", "ms": {:.5g}, "peak_mb": {}, "flops": {}, "bytes": {}, "isa": "{}", "threads": {}}})",
          name, ms, peak_mb(), workload.flops, workload.bytes, active_isa(), num_threads()));
    }
  });
}
