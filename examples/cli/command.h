// What Weft's programs have in common: flags, and how they end.
#pragma once

#include <weft/core/device.h>
#include <weft/core/dtype.h>
#include <weft/nn/distributed/ranks.h>
#include <weft/nn/params/params.h>

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <vector>

namespace weft::cli {

/// A command line with --device, --threads, --help and --version. Defaults show in the help.
class Command : public CLI::App {
 public:
  Command(const std::string& name, const std::string& description);

  /// Adds --precision.
  void add_precision();
  /// Adds it for a model that only runs, and so may be int8.
  void add_serving_precision();
  /// Joins the processes that mpirun started, if it did. They then share out the machine's cores
  /// and GPUs, and only the first logs.
  Ranks join_ranks();
  /// Parses the arguments and applies --threads. --help and --version print, and end `run_main`.
  void read(int argc, const char* const* argv);
  Device device() const;
  DType precision() const { return precision_ == "bf16" ? DType::BF16 : DType::F32; }
  /// To open a model that only runs.
  ParamsOptions serving() const;

 private:
  std::string device_ = "cpu";
  std::string precision_ = "f32";
  int threads_ = 0;
  int share_ = 0;  // of the machine's cores, once it has joined its ranks
  Ranks ranks_;
};

/// Returns the exit status. A failure becomes one line on standard error.
int run_main(const std::string& program, const std::function<void()>& body);

struct Subcommand {
  std::string name, description;
  void (*run)(int argc, const char* const* argv);
};

/// `run_main` for the subcommand that the first argument names. Each is a Command of its own, so
/// that a config file's keys need no section.
int run_one_of(const std::string& program, const std::string& description,
               const std::vector<Subcommand>& subcommands, int argc, const char* const* argv);

/// Both write results at once, and throw if they cannot.
void print(const std::string& text);
void print_line(const std::string& line);

}  // namespace weft::cli
