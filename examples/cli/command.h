// What Weft's programs have in common: flags, and how they end.
#pragma once

#include <weft/core/device.h>
#include <weft/core/dtype.h>

#include <CLI/CLI.hpp>
#include <functional>
#include <string>

namespace weft::cli {

/// A command line with --device, --threads, --help and --version. Defaults show in the help.
class Command : public CLI::App {
 public:
  Command(const std::string& name, const std::string& description);

  /// Adds --precision.
  void add_precision();
  /// Parses the arguments and applies --threads. --help and --version print, and end `run_main`.
  void read(int argc, const char* const* argv);
  Device device() const { return Device::parse(device_); }
  DType precision() const { return precision_ == "bf16" ? DType::BF16 : DType::F32; }

 private:
  std::string device_ = "cpu";
  std::string precision_ = "f32";
  int threads_ = 0;
};

/// Returns the exit status. A failure becomes one line on standard error.
int run_main(const std::string& program, const std::function<void()>& body);

/// Writes a line of results, and throws if it cannot.
void print_line(const std::string& line);

}  // namespace weft::cli
