#include "signals.h"

#include <atomic>
#include <csignal>
#include <mutex>

namespace weft::cli {
namespace {

std::atomic<int> received = 0;

void catch_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1})
    std::signal(signal, [](int caught) { received = caught; });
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
