#pragma once

#include <weft/format.h>
#include <weft/weft.h>

#include "cli/command.h"

namespace weft::cli {

/// The scorer's result for standard input, which it reads in step with the references.
template <class Scorer>
std::string score_standard_input(Scorer scorer, std::vector<LineReader>& references) {
  LineReader hypotheses(File::standard_input());
  std::vector<std::string> row(references.size());
  while (const auto hypothesis = hypotheses.next()) {
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = references[i].next().value_or("");
    scorer.add(*hypothesis, row);
  }
  for (LineReader& reference : references) {
    while (reference.next()) continue;
    if (reference.line() == hypotheses.line()) continue;
    throw Error(fmt::format("{} has {} translations, but {} has {} references", hypotheses.name(),
                            hypotheses.line(), reference.name(), reference.line()));
  }
  if (hypotheses.line() == 0) throw Error("standard input has no translations to score");
  return to_string(scorer.result());
}

inline void run_bleu(int argc, const char* const* argv) {
  Command command("weft-nmt bleu", "Scores the translations on standard input.");
  std::vector<std::filesystem::path> files;
  std::string metric = "bleu";
  std::string encoding = "UTF-8";
  std::string tokenizer = "13a";
  command.add_option("references", files, "Files of right translations, line for line")->required();
  command.add_option("--metric", metric, "By words or by characters")
      ->check(CLI::IsMember({"bleu", "chrf"}));
  command.add_option("--tokenize", tokenizer, "For BLEU; none for text that is tokenised already")
      ->check(CLI::IsMember({"13a", "none"}));
  command.add_option("--encoding", encoding, "Of the references; the translations are UTF-8");
  command.read(argc, argv);

  std::vector<LineReader> references;
  references.reserve(files.size());
  for (const auto& file : files) references.emplace_back(File(file), encoding);
  const BleuScorer bleu(tokenizer == "none" ? BleuTokenizer::None : BleuTokenizer::Mteval13a);
  print_line(metric == "chrf" ? score_standard_input(ChrfScorer(), references)
                              : score_standard_input(bleu, references));
}

}  // namespace weft::cli
