#pragma once

#include <weft/nn/io/file.h>

#include <cstdint>
#include <functional>
#include <string>

namespace weft {

enum class CorpusFormat : std::uint8_t {
  /// JSON lines if the name ends in .jsonl, .ndjson or .json, with or without .gz, or the text
  /// begins as JSON does.
  Auto,
  Text,
  /// Each line has a "text", or a "prompt" and a "completion". Other keys are passed over.
  JsonLines,
};

struct CorpusOptions {
  CorpusFormat format = CorpusFormat::Auto;
  std::string encoding = "UTF-8";
};

struct Document {
  static constexpr std::size_t max_line_bytes = std::size_t{1} << 30;

  std::string prompt{};
  std::string text{};  ///< or the completion
  std::int64_t line = 1;
  /// Whether this is only a further part of the document before.
  bool continues = false;
};

using VisitDocument = std::function<void(Document)>;

/// Streams a file's documents, and returns its format. Plain text is one document, in parts of a
/// megabyte or so, in which every line ends in LF, whatever the file had. A file with nothing but
/// white space is an error, and so is a malformed line.
CorpusFormat read_documents(File file, const CorpusOptions& options, const VisitDocument& visit);

}  // namespace weft
