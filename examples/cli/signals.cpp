#include "signals.h"

#include <atomic>
#include <csignal>
#include <mutex>

namespace weft::cli {
namespace {

std::atomic<int> received = 0;

void note(int signal) { received = signal; }

void catch_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) std::signal(signal, note);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) std::signal(SIGHUP, note);  // unless under nohup
  std::signal(SIGPIPE, SIG_IGN);  // Ctrl-C also ends a `tee` that the log goes to
}

}  // namespace

bool is_asked_to_stop() {
  static std::once_flag once;
  std::call_once(once, catch_signals);
  return received != 0;
}

void end_if_asked_to_stop() {
  if (received == 0) return;
  std::signal(received, SIG_DFL);
  std::raise(received);
}

}  // namespace weft::cli
