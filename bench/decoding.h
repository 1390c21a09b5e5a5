#pragma once

#include "decoding_task.h"

namespace weft::bench {

/// Prints a line of JSON with all that a peer needs to do the same task, the inputs included.
void describe_decoding(const DecodingTask& task);

/// Prints a line of JSON for each timing. Its `first_done_at` is `now_ms()` at the first result,
/// and its `ids` are what was written for the first input, or for a batch for them all.
void time_decoding(const DecodingTask& task, double seconds);

}  // namespace weft::bench
