#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <weft/core/log.h>

namespace weft {
namespace {

// Never registered with spdlog, whose registry belongs to the host program.
spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("weft", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("[%T] %v");
    return made;
  }();
  return instance;
}

}  // namespace

void set_log_level(LogLevel level) {
  constexpr spdlog::level::level_enum levels[] = {spdlog::level::info, spdlog::level::warn,
                                                  spdlog::level::off};
  logger().set_level(levels[static_cast<int>(level)]);
}

void log_info(std::string_view message) { logger().info("{}", message); }
void log_warning(std::string_view message) { logger().warn("warning: {}", message); }

}  // namespace weft
