// weft-bench: times workloads and prints a line of JSON for each.
#include <fmt/format.h>
#include <weft/weft.h>

#include <algorithm>

#include "cli/command.h"
#include "decoding.h"
#include "measuring.h"
#include "ops.h"
#include "workloads.h"

using namespace weft;

int main(int argc, char** argv) {
  return cli::run_main("weft-bench", [&] {
    std::vector<std::string> names;
    double seconds = 2;
    cli::Command command("weft-bench", "Times workloads, and prints a line of JSON for each.");
    bool list_ops = false;
    CLI::App* what = command.add_option_group("What to do")->require_option(1);
    what->add_option("name", names,
                     bench::workload_names() + "; also " + bench::DecodingTask::names);
    what->add_flag("--list-ops", list_ops, "Print the names that OP may have");
    bool describe = false;
    command.add_flag("--describe", describe,
                     "Print what a peer needs to repeat each decoding workload, and time nothing");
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
      if (describe || bench::DecodingTask::is_named_by(name)) {
        const auto task = bench::DecodingTask::parse(name);
        describe ? bench::describe_decoding(task) : bench::time_decoding(task, seconds);
        continue;
      }
      const bench::Workload workload = bench::make_workload(name, command.precision());
      bench::median_ms(workload.run, seconds / 4, 2);
      const double ms = bench::median_ms(workload.run, seconds, 5);
      cli::print_line(fmt::format(
          R"({{"name": "{}", "ms": {:.5g}, "peak_mb": {}, "flops": {}, "bytes": {}, "isa": "{}", "threads": {}}})",
          name, ms, bench::peak_mb(), workload.flops, workload.bytes, active_isa(), num_threads()));
    }
  });
}
