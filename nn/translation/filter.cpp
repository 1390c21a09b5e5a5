#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/training/progress.h>
#include <weft/nn/translation/filter.h>

#include <cmath>
#include <utility>

namespace weft {
namespace {

using Lines = std::vector<std::string>;

/// Gathers the lines of some files side by side, and hands them on a window at a time.
class Windows {
 public:
  using Work = std::function<void(const std::vector<Lines>&, const TranslateOptions&)>;
  /// Gets each file's line and their number, and may throw.
  using Check = std::function<void(const Lines&, int64_t)>;

  Windows(std::vector<LineReader*> readers, const TranslateOptions& options, Work work)
      : readers_(std::move(readers)), options_(options), work_(std::move(work)) {
    check_translate_options(options);
    for (LineReader* reader : readers_) reader->before_waiting([this] { flush(); });
  }

  /// The lines before one that cannot be read, or that fails the check, are still handed on.
  void run(const Check& check = {}) {
    try {
      while (read_line(check)) {
        if (std::ssize(lines_[0]) / most_batches < options_.batch_size && bytes_ < most_bytes)
          continue;
        flush();
        show_progress();
      }
    } catch (const Error&) {
      flush();
      throw;
    }
    flush();
  }

  /// Makes way for other output.
  void clear_progress() { progress_.clear(); }

 private:
  static constexpr int64_t most_batches = 16;
  static constexpr std::size_t most_bytes = 1 << 20;

  bool read_line(const Check& check) {
    Lines row;
    const LineReader* shorter = nullptr;
    const LineReader* longer = nullptr;
    for (LineReader* reader : readers_) {
      std::optional<std::string> line = reader->next();
      (line ? longer : shorter) = reader;
      if (line) row.push_back(std::move(*line));
    }
    if (longer == nullptr) return false;
    WEFT_CHECK(shorter == nullptr, "{} ends after {} lines, but {} goes on", shorter->name(),
               shorter->line(), longer->name());
    if (check) check(row, options_.first_line + std::ssize(lines_[0]));
    for (std::size_t i = 0; i < row.size(); ++i) {
      bytes_ += row[i].size();
      lines_[i].push_back(std::move(row[i]));
    }
    return true;
  }

  void flush() {
    if (lines_[0].empty()) return;
    const auto window = std::exchange(lines_, std::vector<Lines>(readers_.size()));
    bytes_ = 0;
    work_(window, options_);
    options_.first_line += std::ssize(window[0]);
  }

  void show_progress() {
    constexpr double whole = 1e6;
    if (const auto share = readers_[0]->share_read(); share && progress_.is_due()) {
      progress_.show(0, std::max<int64_t>(std::llround(*share * whole), 1), std::llround(whole),
                     fmt::format("{} lines", readers_[0]->line()));
    }
  }

  std::vector<LineReader*> readers_;
  TranslateOptions options_;
  Work work_;
  std::vector<Lines> lines_{readers_.size()};
  std::size_t bytes_ = 0;
  ProgressBar progress_;
};

}  // namespace

void translate_file(const TranslationEnsemble& models, LineReader input,
                    const TranslateOptions& options,
                    const std::function<void(int64_t, const Translation&)>& emit) {
  Windows windows({&input}, options, [&](const auto& lines, const TranslateOptions& own) {
    const std::vector<Translation> translations = translate(models, lines[0], own);
    windows.clear_progress();
    for (int64_t line = own.first_line; const Translation& translation : translations) {
      for (const std::string& warning : translation.warnings(line)) log_warning(warning);
      emit(line++, translation);
    }
  });
  windows.run();
}

void score_files(const TranslationEnsemble& models, LineReader sources, LineReader targets,
                 const TranslateOptions& options,
                 const std::function<void(const Hypothesis&)>& emit) {
  std::vector<IdPair> encoded;  // the window's lines, as their checks left them
  Windows windows({&sources, &targets}, options, [&](const auto&, const TranslateOptions& own) {
    const std::vector<Hypothesis> scores =
        detail::score_encoded(models, std::exchange(encoded, {}), own);
    windows.clear_progress();
    for (const Hypothesis& score : scores) emit(score);
  });
  windows.run([&](const Lines& pair, int64_t line) {
    try {
      encoded.push_back(detail::encode_for_scoring(models, pair[0], pair[1], line));
    } catch (const Error& error) {
      fail("{} and {}: {}", sources.name(), targets.name(), error.what());
    }
  });
}

}  // namespace weft
