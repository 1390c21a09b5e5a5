#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace weft {

/// A status line on standard error: a bar that is redrawn in place on a terminal, and otherwise a
/// log line now and then.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  /// Whether it is time to show something again.
  bool is_due() const;
  /// The work was at `start` when the bar was made, from which the time left is worked out.
  void show(std::int64_t start, std::int64_t now, std::int64_t end, const std::string& status);
  /// Takes the bar off the screen, to make room for other output.
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  bool on_terminal_;
  bool on_screen_ = false;
  Clock::time_point started_ = Clock::now();
  Clock::time_point shown_ = started_;
};

}  // namespace weft
