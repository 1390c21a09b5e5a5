#include "command.h"

#include <weft/core/error.h>
#include <weft/core/log.h>
#include <weft/core/version.h>
#include <weft/device/cpu/isa.h>
#include <weft/device/cpu/threads.h>
#include <weft/nn/distributed/cores.h>
#include <weft/nn/distributed/mpi.h>

#include <iostream>

namespace weft::cli {

Command::Command(const std::string& name, const std::string& description) : App(description, name) {
  option_defaults()->always_capture_default();
  set_version_flag("--version", "Weft " + std::string(weft::version));
  add_option("--device", device_, "cpu, cuda or cuda:N");
  add_option("--threads", threads_, "CPU threads; 0 for all that are available");
}

void Command::add_precision() {
  add_option("--precision", precision_, "bf16 computes in 16 bits, and keeps f32 master weights")
      ->check(CLI::IsMember({"f32", "bf16"}));
}

void Command::add_serving_precision() {
  precision_.clear();
  add_option(
      "--precision", precision_,
      "int8 is for the CPU, and bf16 for a GPU; by default f32, or int8 for a model stored so")
      ->check(CLI::IsMember({"f32", "bf16", "int8"}));
}

ParamsOptions Command::serving() const {
  const Serving serving = precision_.empty()     ? Serving::AsStored
                          : precision_ == "int8" ? Serving::Int8
                                                 : Serving::F32;
  return {.device = device(), .dtype = precision(), .serving = serving};
}

Ranks Command::join_ranks() {
  ranks_ = launched_ranks();
  share_ = share_cores(ranks_);
  if (!ranks_.is_first()) set_log_level(LogLevel::Off);
  return ranks_;
}

Device Command::device() const {
  return device_ == "cuda" ? Device::cuda(ranks_.index_on_machine()) : Device::parse(device_);
}

void Command::read(int argc, const char* const* argv) {
  try {
    parse(argc, argv);
  } catch (const CLI::Success& request) {
    exit(request);
    throw;
  }
  set_num_threads(threads_ != 0 ? threads_ : share_);
  check_available(device());
  active_isa();
}

int run_main(const std::string& program, const std::function<void()>& body) {
  const auto failure = [&](const std::string& message, int status) {
    if (const auto line = failure_to_print(message)) std::cerr << program + ": " + *line + '\n';
    return status;
  };
  try {
    body();
    return 0;
  } catch (const CLI::Success&) {
    return 0;
  } catch (const CLI::Error& error) {
    return failure(std::string(error.what()) + " (see --help)", 2);
  } catch (const std::exception& error) {
    return failure(error.what(), 1);
  }
}

int run_one_of(const std::string& program, const std::string& description,
               const std::vector<Subcommand>& subcommands, int argc, const char* const* argv) {
  return run_main(program, [&] {
    Command overview(program, description + " Each command has its own --help.");
    std::string names;
    for (const Subcommand& each : subcommands) {
      if (argc > 1 && each.name == argv[1]) return each.run(argc - 1, argv + 1);
      overview.add_subcommand(each.name, each.description);
      names += (names.empty() ? "" : &each == &subcommands.back() ? " or " : ", ") + each.name;
    }
    overview.allow_extras();
    overview.read(argc, argv);
    throw CLI::ValidationError("the first argument must be " + names);
  });
}

void print(const std::string& text) {
  if (!(std::cout << text << std::flush)) throw Error("cannot write to standard output");
}

void print_line(const std::string& line) { print(line + '\n'); }

}  // namespace weft::cli
