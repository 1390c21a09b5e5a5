#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/data/text.h>
#include <weft/nn/io/file.h>
#include <weft/nn/report/curves.h>
#include <weft/nn/report/run_log.h>
#include <weft/nn/report/tensorboard.h>

#include <cerrno>
#include <chrono>
#include <fstream>
#include <sstream>

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr const char* events_suffix = ".weft";

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void append(const fs::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::app | std::ios::ate | std::ios::binary);
  const std::streamoff old_size = file.tellp();
  file << bytes;
  file.close();
  if (file) return;
  const std::string cause = std::generic_category().message(errno);
  std::error_code ignored;
  if (old_size >= 0) fs::resize_file(path, old_size, ignored);  // a part would spoil what follows
  fail("cannot write {}: {}", path.string(), cause);
}

/// A running TensorBoard would wait for ever on a file that was removed. Other programs' files
/// are left alone.
void empty_old_events(const fs::path& folder) {
  try {
    fs::create_directories(folder);
    for (const fs::path& path : fs::directory_iterator(folder)) {
      if (path.extension() == events_suffix) fs::resize_file(path, 0);
    }
  } catch (const fs::filesystem_error& error) {
    fail("cannot write {}: {}", error.path1().string(), error.code().message());
  }
}

/// Visits the sound lines of a log, and adds the damaged ones to a file beside it. LineReader would
/// stop at the first that is not text.
void read_log(const fs::path& path,
              const std::function<void(const std::string&, const LogEntry&)>& visit) {
  if (std::error_code error; !fs::exists(path, error) && !error) {
    log_warning(fmt::format("{} is missing, so the log begins at this step", path.string()));
    return;
  }
  const File file(path);
  std::istringstream lines(file.read_at(0, file.size()));
  std::string line;
  std::string damaged;
  std::vector<int64_t> damaged_numbers;
  for (int64_t number = 1; std::getline(lines, line); ++number) {
    if (constexpr std::string_view mark = "\uFEFF"; line.starts_with(mark))
      line.erase(0, mark.size());
    if (line.ends_with('\r')) line.pop_back();
    if (const std::optional<LogEntry> entry = parse_log_entry(line)) {
      visit(line, *entry);
    } else if (lines.eof() && line.starts_with('{') && !line.contains('}')) {
      log_info(fmt::format("{}, line {}: cut short, and dropped", path.string(), number));
    } else if (!is_blank(line)) {
      damaged += line + '\n';
      damaged_numbers.push_back(number);
    }
  }
  if (damaged.empty()) return;
  const fs::path aside = fs::path(path).replace_extension(".damaged");
  append(aside, damaged);
  log_warning(fmt::format("{}, line {}: not a record; such lines, {} in all, are moved to {}",
                          path.string(), damaged_numbers[0], damaged_numbers.size(),
                          aside.string()));
}

}  // namespace

RunLog::RunLog(const fs::path& folder, int64_t resumed_step)
    : log_path_(folder / "log.jsonl"),
      curves_path_(folder / "curves.svg"),
      curves_(std::make_shared<Curves>()) {
  const double now = seconds_since_1970();
  std::string log;
  std::string events = opening_events(now);
  if (resumed_step > 0) {
    read_log(log_path_, [&](const std::string& line, const LogEntry& entry) {
      if (entry.step > resumed_step) return;
      log += line + '\n';
      events += scalars_event(entry);
      curves_->add(entry);
    });
  }
  // A running TensorBoard never reads a file again, but goes on to one whose name sorts later.
  events_path_ =
      folder / "tensorboard" / fmt::format("events.out.tfevents.{:.6f}{}", now, events_suffix);
  empty_old_events(events_path_.parent_path());
  File::replace(log_path_, log);
  append(events_path_, events);
  File::replace(curves_path_, curves_->svg());
}

void RunLog::record(int64_t step, int64_t epoch, const Metrics& metrics) {
  const std::string line = to_json({step, epoch, seconds_since_1970(), metrics});
  // As a resumed run will read it, with names that are UTF-8.
  const std::optional<LogEntry> entry = parse_log_entry(line);
  if (!entry) fail("RunLog: step {} or epoch {} is negative", step, epoch);
  append(log_path_, line + '\n');
  append(events_path_, scalars_event(*entry));
  curves_->add(*entry);
  File::replace(curves_path_, curves_->svg());
}

}  // namespace weft
