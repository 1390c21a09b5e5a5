#pragma once

#include <weft/weft.h>

#include "cli/command.h"

namespace weft::cli {

inline void run_bleu(int argc, const char* const* argv) {
  Command command("weft-nmt bleu", "Scores the translations on standard input.");
  std::filesystem::path reference;
  std::string encoding = "UTF-8";
  std::string tokenizer = "13a";
  command.add_option("reference", reference, "The right translations")->required();
  command.add_option("--tokenize", tokenizer, "none for text that is tokenised already")
      ->check(CLI::IsMember({"13a", "none"}));
  command.add_option("--encoding", encoding, "Of the reference; the translations are UTF-8");
  command.read(argc, argv);

  const std::vector<std::string> references = read_lines(reference, encoding);
  const Bleu bleu =
      corpus_bleu(LineReader(File::standard_input()).rest(), references,
                  tokenizer == "none" ? BleuTokenizer::None : BleuTokenizer::Mteval13a);
  print_line(to_string(bleu));
}

}  // namespace weft::cli
