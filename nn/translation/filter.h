// Translating and scoring files of any length, a window of lines at a time. Results are passed on
// in order. If a line cannot be read, or is too long to score, those before it still are.
#pragma once

#include <weft/nn/data/text.h>
#include <weft/nn/translation/translate.h>

namespace weft {

/// A window is 16 batches or 1 MiB, or as much as a pipe or a terminal has given so far. The log
/// gets each line's warnings, and the progress through a file.
void translate_file(const TranslationEnsemble& models, LineReader input,
                    const TranslateOptions& options,
                    const std::function<void(int64_t line, const Translation&)>& emit);

/// `score_pairs` for the lines of two files.
void score_files(const TranslationEnsemble& models, LineReader sources, LineReader targets,
                 const TranslateOptions& options,
                 const std::function<void(const Hypothesis&)>& emit);

}  // namespace weft
