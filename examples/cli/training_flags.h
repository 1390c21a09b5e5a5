// The flags that the trainers have in common.
#pragma once

#include <weft/nn/training/run_options.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "flags.h"
#include "signals.h"

namespace weft::cli {

/// Of the two limits, one that is given alone on the command line, or else in a config file, is the
/// only one.
inline void keep_the_given_limit(CLI::App& command,
                                 const std::vector<std::string_view>& arguments) {
  const auto weight = [&](const char* flag) {
    const auto is_flag = [&](std::string_view argument) { return argument.starts_with(flag); };
    return std::ranges::any_of(arguments, is_flag) ? 2 : command.count(flag) > 0 ? 1 : 0;
  };
  for (const auto& [flag, other] : {std::pair("--epochs", "--steps"), {"--steps", "--epochs"}}) {
    if (weight(flag) <= weight(other) || command.get_option(flag)->as<int64_t>() == 0) continue;
    command.get_option(other)->clear();
    command.get_option(other)->default_val(0);
  }
}

/// Adds the flags that both trainers have, parses the arguments, and completes the run's options.
template <class Recipe>
void read_run(Command& command, int argc, const char* const* argv, Recipe& recipe,
              RunOptions& run) {
  command.set_config("--config", "", "A TOML file with flags as keys; the command line wins");
  command.allow_config_extras(CLI::config_extras_mode::error);
  add_path(command, "--model", run.folder, "The folder to save the model in, and to resume from")
      ->required();
  command.add_flag("--overwrite", run.overwrite, "Replace another run or model that is there")
      ->configurable(false);
  add_path(command, "--init", run.init, "A model folder to start from");
  command.add_option("--lr", recipe.lr, "The learning rate at its peak")
      ->check(CLI::Range(0.0, 1e6));
  add_count(command, "--warmup", recipe.warmup, "Steps to reach the peak");
  command.add_option("--weight-decay", recipe.weight_decay)->check(CLI::Range(0.0, 100.0));
  add_count(command, "--epochs", recipe.epochs, "0 for no limit, as with --steps alone");
  add_count(command, "--steps", recipe.steps, "0 for no limit, as with --epochs alone");
  add_count(command, "--accumulate", run.accumulate,
            "Batches in a step, over all ranks; 0 for one a rank, or as before on resuming");
  add_count(command, "--save-every", run.save_every, "Steps between saves, besides each epoch's");
  add_count(command, "--keep", run.keep, "How many of the last checkpoints stay", at_least_1);
  add_count(command, "--valid-every", run.valid_every,
            "Steps between validations, besides each epoch's");
  add_count(command, "--patience", run.patience,
            "Stop after this many validations that are no better; 0 for never");
  command.add_option("--seed", run.seed);
  command.add_precision();
  command.add_flag("--no-graphs", run.no_graphs,
                   "On a GPU: replay no CUDA graphs, and cut the same batches as the CPU");
  run.ranks = command.join_ranks();
  command.read(argc, argv);

  keep_the_given_limit(command, {argv, argv + argc});
  run.device = command.device();
  run.precision = command.precision();
  run.should_stop = is_asked_to_stop;
  // The folder may move, and the run knows best how many batches a step takes.
  for (const char* flag : {"--model", "--accumulate"})
    command.get_option(flag)->configurable(false);
  // One with no value would be saved as "", which is a value.
  for (CLI::Option* option : command.get_options()) {
    if (option->empty() && option->get_default_str().empty() && option->get_expected_min() > 0)
      option->configurable(false);
  }
  run.config_text = command.config_to_str(true);
}

}  // namespace weft::cli
