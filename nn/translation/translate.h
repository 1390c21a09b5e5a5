#pragma once

#include <weft/nn/translation/model.h>

#include <functional>
#include <string>
#include <vector>

namespace weft {

struct TranslateOptions {
  int64_t beam = 4;
  /// Sentences that are searched together.
  int64_t batch_size = 64;
};

struct Translation {
  std::string text{};
  /// The subwords that the model chose, which need not be those that the text encodes to.
  Ids ids{};
  /// The source was longer than max_sentence_length, and was translated in parts.
  bool in_parts = false;
  /// The model had not finished at the length limit: twice the source's subwords, plus 16.
  bool unfinished = false;
};

/// One translation for each line, in order. Blank lines give empty ones.
std::vector<Translation> translate(const TranslationModel& model,
                                   const std::vector<std::string>& lines,
                                   const TranslateOptions& options = {});

/// Passes each line's translation to `emit`, in order, holding a few batches at a time; a terminal
/// is answered line by line. The log names lines that were translated in parts or left unfinished.
/// If a line cannot be read, those before it are still translated.
void translate_file(const TranslationModel& model, File file, const std::string& encoding,
                    const TranslateOptions& options,
                    const std::function<void(const std::string&)>& emit);

}  // namespace weft
