// The `translate` and `score` commands.
#pragma once

#include <weft/format.h>
#include <weft/weft.h>

#include "cli/sampling_flags.h"

namespace weft::cli {

/// Adds the flags that both commands have, parses the arguments, and opens the models.
inline TranslationEnsemble read_models(Command& command, int argc, const char* const* argv,
                                       TranslateOptions& options, std::string& encoding) {
  std::vector<std::filesystem::path> folders;
  command.add_option("--model", folders, "A model folder; repeat it for an ensemble")
      ->required()
      ->allow_extra_args(false);
  add_count(command, "--batch-size", options.batch_size, "Sentences searched together", at_least_1);
  command.add_option("--length-penalty", options.length_penalty,
                     "A score is the log-probability over the length to this power");
  command.add_serving_precision();
  add_encoding(command, encoding);
  command.read(argc, argv);

  std::vector<TranslationModel> models;
  models.reserve(folders.size());
  for (const auto& folder : folders)
    models.push_back(TranslationModel::open(folder, command.serving()));
  return models;
}

inline void run_translate(int argc, const char* const* argv) {
  Command command("weft-nmt translate", "Translates standard input, a line at a time.");
  std::string encoding = "UTF-8";
  TranslateOptions options;
  SamplingOptions sampling;
  auto* beam = command.add_option("--beam", options.beam, "1 for greedy search");
  auto* n_best = command.add_option("--n-best", options.n_best,
                                    "Print this many rows of line number, score and text");
  for (auto* count : {beam, n_best}) count->check(CLI::Range(1, 1000));
  auto* samples = command.add_flag("--sample")
                      ->description("Draw at random, in place of a beam")
                      ->excludes(beam);
  for (auto* flag : add_sampling_flags(command, sampling, options.seed)) flag->needs(samples);
  const TranslationEnsemble models = read_models(command, argc, argv, options, encoding);
  if (!samples->empty()) options.sampling = sampling;
  if (beam->empty()) options.beam = std::max(options.beam, options.n_best);

  const auto emit = [&](int64_t line, const Translation& translation) {
    if (n_best->empty()) return print_line(translation.text);
    const auto print_row = [&](const ScoredText& each) {
      print_line(fmt::format("{}\t{:.6f}\t{}", line, each.score, each.text));
    };
    print_row(translation);
    std::ranges::for_each(translation.others, print_row);
  };
  translate_file(models, LineReader(File::standard_input(), encoding), options, emit);
}

inline void run_score(int argc, const char* const* argv) {
  Command command("weft-nmt score", "Prints each pair's score, log-probability and length.");
  std::filesystem::path source;
  std::filesystem::path target;
  std::string encoding = "UTF-8";
  TranslateOptions options;
  command.add_option("--src", source, "Sentences")->required();
  command.add_option("--tgt", target, "Their translations, line for line")->required();
  const TranslationEnsemble models = read_models(command, argc, argv, options, encoding);

  score_files(models, LineReader(File(source), encoding), LineReader(File(target), encoding),
              options, [](const Hypothesis& pair) {
                print_line(fmt::format("{:.6f}\t{:.6f}\t{}", pair.score, pair.log_probability,
                                       pair.length()));
              });
}

}  // namespace weft::cli
