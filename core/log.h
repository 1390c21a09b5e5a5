#pragma once

#include <cstdint>
#include <string_view>

namespace weft {

enum class LogLevel : std::uint8_t { Info, Warning, Off };

/// Weft logs to standard error through a logger of its own. The default level is Info.
void set_log_level(LogLevel level);
void log_info(std::string_view message);
void log_warning(std::string_view message);

}  // namespace weft
