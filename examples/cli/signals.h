// SIGINT, SIGTERM, SIGHUP and SIGUSR1 ask a training run to save and stop.
#pragma once

namespace weft::cli {

/// Whether one has come. They are caught from the first call on: until then, nothing needs saving.
bool is_asked_to_stop();
/// If one has come, ends the process by it, so that a script does not take the run for finished.
void end_if_asked_to_stop();

}  // namespace weft::cli
