// The bytes of TensorBoard's event files. Not for users.
#pragma once

#include <weft/nn/report/log_entry.h>

namespace weft {

/// What a file begins with. It tells a TensorBoard that is running to forget the files before.
std::string opening_events(double wall_time);
/// The epoch and each metric, as scalars.
std::string scalars_event(const LogEntry& entry);

}  // namespace weft
