#include <weft/nn/io/json.h>
#include <weft/nn/report/log_entry.h>

#include <cmath>

namespace weft {
namespace {

bool is_reserved(std::string_view name) {
  return name == "step" || name == "epoch" || name == "wall_time";
}

/// JSON lacks NaN and infinity. Python's float() and JavaScript's Number() read these strings.
std::string number_text(double value) {
  if (std::isfinite(value)) return Json(value).dump();
  return std::isnan(value) ? R"("NaN")" : value > 0 ? R"("Infinity")" : R"("-Infinity")";
}

std::optional<double> number_in(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value == "NaN" || value == "Infinity" || value == "-Infinity")
    return std::stod(value.get<std::string>());
  return std::nullopt;
}

bool is_count(const Json& value) { return value.is_number_integer() && value.get<int64_t>() >= 0; }

}  // namespace

std::string to_json(const LogEntry& entry) {
  std::string line = fmt::format(R"({{"step":{},"epoch":{},"wall_time":{:.3f})", entry.step,
                                 entry.epoch, entry.wall_time);
  for (const auto& [name, value] : entry.metrics) {
    WEFT_CHECK(!is_reserved(name), "RunLog: a metric cannot be called {}", shown(name));
    line += fmt::format(",{}:{}", Json(name).dump(-1, ' ', false, Json::error_handler_t::replace),
                        number_text(value));
  }
  return line + '}';
}

std::optional<LogEntry> parse_log_entry(std::string_view line) {
  if (line.contains('\0')) return std::nullopt;  // the parser would stop there
  const Json fields = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  const Json& step = member(fields, "step");
  const Json& epoch = member(fields, "epoch");
  const Json& wall_time = member(fields, "wall_time");
  if (!is_count(step) || !is_count(epoch) || !wall_time.is_number()) return std::nullopt;
  LogEntry entry{step, epoch, wall_time};
  for (const auto& [name, value] : fields.items()) {
    if (const auto number = number_in(value); number && !is_reserved(name))
      entry.metrics[name] = *number;
  }
  return entry;
}

}  // namespace weft
