// The flags that say what a translator is trained on.
#pragma once

#include <weft/nn/translation/data.h>

#include "cli/flags.h"

namespace weft::cli {

/// A flag that may be repeated. Each time it takes one argument: CLI11 would else read a tag such
/// as [BT] as a list.
template <class Value>
CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<Value>& list,
                      const std::string& description) {
  return command.add_option(flag, list, description)
      ->expected(1)
      ->allow_extra_args(false)
      ->take_all()
      ->default_str("");
}

/// The flags of the training corpora, which mean something only together.
struct CorpusLists {
  std::vector<std::string> sources, targets, tables;
  std::vector<double> weights;

  std::vector<WeightedFiles> corpora() const {
    const auto check = [](bool holds, const char* message) {
      if (!holds) throw CLI::ValidationError(message);
    };
    check(sources.size() == targets.size(), "each --src needs a --tgt, and each --tgt a --src");
    std::vector<WeightedFiles> all;
    all.reserve(sources.size() + tables.size());
    for (std::size_t i = 0; i < sources.size(); ++i) all.push_back({{sources[i], targets[i]}});
    for (const std::string& table : tables) all.push_back({{.table = table}});
    check(!all.empty(), "--src and --tgt, or --tsv, are required");
    check(weights.empty() || weights.size() == all.size(), "--weights needs one for each corpus");
    for (std::size_t i = 0; i < weights.size(); ++i) all[i].weight = weights[i];
    return all;
  }
};

/// Completes `data` in the command's final callback.
inline void add_data_flags(CLI::App& command, TranslationData& data) {
  const auto lists = std::make_shared<CorpusLists>();
  command.final_callback([lists, &data] { data.corpora = lists->corpora(); });
  const auto add_paths = [&](const char* flag, std::vector<std::string>& paths, const char* help) {
    add_list(command, flag, paths, help)->transform(absolute_path);
  };
  add_paths("--src", lists->sources, "Source sentences; repeat it for each corpus");
  add_paths("--tgt", lists->targets, "Their translations, line for line");
  add_paths("--tsv", lists->tables, "A corpus in one tab-separated file; may be repeated");
  add_list(command, "--weights", lists->weights,
           "How often an epoch has each corpus, as 2,0.5: those of --src, then those of --tsv")
      ->delimiter(',');
  add_path(command, "--valid-src", data.valid.source, "Held-out source sentences");
  add_path(command, "--valid-tgt", data.valid.target, "Their translations");
  add_path(command, "--valid-tsv", data.valid.table, "Or both in one tab-separated file");
  add_encoding(command, data.options.encoding);
  add_list(command, "--columns", data.options.columns,
           "The source's and the target's in tab-separated files, as 1,2")
      ->delimiter(',');
  command.add_flag("--header", data.options.header, "Tab-separated files have a row of names");
  add_choice(command, "--quotes", data.options.quotes,
             {{"auto", Quotes::Auto}, {"text", Quotes::Text}, {"cells", Quotes::Cells}},
             "In tab-separated files: part of the text, or round cells as spreadsheets put them");
  add_path(command, "--vocab", data.vocabulary, "A SentencePiece model to use, and learn none");
  add_list(command, "--reserve", data.reserved, "Tags that stay one piece, as '<2de>,<bt>'")
      ->delimiter(',');
}

}  // namespace weft::cli
