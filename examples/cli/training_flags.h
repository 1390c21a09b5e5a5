// The flags that the trainers have in common.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "command.h"

namespace weft::cli {

inline const CLI::Range at_least_0(int64_t{0}, int64_t{1'000'000'000});
inline const CLI::Range at_least_1(int64_t{1}, int64_t{1'000'000'000});

inline void add_encoding(CLI::App& command, std::string& encoding) {
  command.add_option("--encoding", encoding, "Of the text that is read, such as latin1 or UTF-16");
}

inline void add_dropout(CLI::App& command, double& probability) {
  command.add_option("--dropout", probability)->check(CLI::Range(0.0, 0.99));
}

/// A flag that picks a value by its name, which is also what the help and a saved config show.
template <class Value>
void add_choice(CLI::App& command, const std::string& flag, Value& value,
                const std::map<std::string, Value>& choices, const std::string& description) {
  const auto pick = [&value, choices](const std::string& name) { value = choices.at(name); };
  CLI::Option* option = command.add_option_function<std::string>(flag, pick, description);
  option->check(CLI::IsMember(choices));
  for (const auto& [name, choice] : choices) {
    if (choice == value) option->default_str(name);
  }
}

/// It is made absolute, so that a saved config works from any folder.
inline CLI::Option* add_path(CLI::App& command, const std::string& flag,
                             std::filesystem::path& path, const std::string& description) {
  return command.add_option(flag, path, description)->transform([](const std::string& given) {
    return given.empty() ? given : std::filesystem::absolute(given).string();
  });
}

/// Adds the flags that every job has, parses the arguments, and completes the job. Of the two
/// limits, one that is given alone is the only one.
template <class Job>
void read_job(Command& command, int argc, const char* const* argv, Job& job, int64_t& steps) {
  command.set_config("--config", "", "A TOML file with flags as keys; the command line wins");
  command.allow_config_extras(CLI::config_extras_mode::error);
  add_path(command, "--model", job.folder, "The folder to save the model in")->required();
  command.add_flag("--overwrite", job.overwrite, "Replace a model that is there already")
      ->configurable(false);
  add_path(command, "--init", job.init, "A model folder to start from");
  command.add_option("--lr", job.recipe.lr, "The learning rate at its peak")
      ->check(CLI::Range(0.0, 1e6));
  command.add_option("--warmup", job.recipe.warmup, "Steps to reach the peak")->check(at_least_0);
  auto* epoch_limit =
      command.add_option("--epochs", job.recipe.epochs, "0 for no limit, as with --steps alone")
          ->check(at_least_0);
  auto* step_limit = command.add_option("--steps", steps, "0 for no limit, as with --epochs alone")
                         ->check(at_least_0);
  command.add_option("--save-every", job.save_every, "Steps between saves, besides each epoch's")
      ->check(at_least_0);
  command
      .add_option("--valid-every", job.valid_every,
                  "Steps between validations, besides each epoch's")
      ->check(at_least_0);
  command.add_option("--seed", job.seed);
  command.add_precision();
  command.add_flag("--no-graphs", job.no_graphs,
                   "On a GPU: replay no CUDA graphs, and cut the same batches as the CPU");
  command.read(argc, argv);

  if (steps > 0 && epoch_limit->empty() && !step_limit->empty()) epoch_limit->default_val(0);
  if (job.recipe.epochs > 0 && step_limit->empty() && !epoch_limit->empty())
    step_limit->default_val(0);
  job.device = command.device();
  job.precision = command.precision();
  job.config_text = command.config_to_str(true);
}

}  // namespace weft::cli
