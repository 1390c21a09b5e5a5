#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <weft/core/log.h>
#include <weft/nn/training/progress.h>

#include <algorithm>
#include <cstdio>

namespace weft {
namespace {

using namespace std::chrono_literals;

constexpr const char* erase_line = "\r\033[K";

int terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

bool ProgressBar::is_due() const { return Clock::now() - shown_ >= (on_terminal_ ? 200ms : 30s); }

void ProgressBar::show(int64_t start, int64_t now, int64_t end, const std::string& status) {
  shown_ = Clock::now();
  const double done = static_cast<double>(now) / static_cast<double>(end);
  const auto left = std::chrono::duration_cast<std::chrono::seconds>(
      (shown_ - started_) * (static_cast<double>(end - now) / static_cast<double>(now - start)));
  std::string line = fmt::format("{:3.0f}%  {}  {}:{:02}:{:02} left", 100 * done, status, left / 1h,
                                 left % 1h / 1min, left % 1min / 1s);
  if (!on_terminal_) return log_info(line);

  const int columns = terminal_columns() - 1;  // a line that wraps could not be erased
  if (const int width = std::min(columns - static_cast<int>(line.size()) - 3, 30); width > 0) {
    const std::string filled(static_cast<std::size_t>(done * width), '=');
    line = fmt::format("[{:<{}}] {}", filled, width, line);
  }
  std::fputs(fmt::format("{}{:.{}}", erase_line, line, columns).c_str(), stderr);
  on_screen_ = true;
}

void ProgressBar::clear() {
  if (on_screen_) std::fputs(erase_line, stderr);
  on_screen_ = false;
}

}  // namespace weft
