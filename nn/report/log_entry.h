// One line of log.jsonl. Not for users.
#pragma once

#include <weft/nn/report/run_log.h>

#include <optional>
#include <string_view>

namespace weft {

struct LogEntry {
  int64_t step = 0, epoch = 0;
  double wall_time = 0;  // seconds since 1970
  Metrics metrics{};
};

/// Without a line end.
std::string to_json(const LogEntry& entry);
/// Nothing if the line is damaged. Fields that are no numbers, such as a note, are passed over.
std::optional<LogEntry> parse_log_entry(std::string_view line);

}  // namespace weft
