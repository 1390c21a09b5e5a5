// The `average` command, which both trainers have.
#pragma once

#include <weft/nn/io/folder.h>
#include <weft/nn/training/checkpoint.h>
#include <weft/nn/training/run_options.h>

#include "flags.h"

namespace weft::cli {

template <class Model>
void run_average(const std::string& program, int argc, const char* const* argv) {
  Command command(program + " average", "Makes a model from the mean of a run's last checkpoints.");
  std::filesystem::path folder;
  std::filesystem::path output;
  int64_t last = 0;
  command.add_option("--model", folder, "A folder that train made")->required();
  command.add_option("--output", output, "A new folder for the model")->required();
  add_count(command, "--last", last, "How many checkpoints; 0 for all that were kept");
  command.read(argc, argv);

  check_is_empty(output);
  const Model model = Model::open(folder);
  load_average(model.params, folder / checkpoint_folder, last);
  const File lock = claim_folder(output);
  model.save(output);
}

}  // namespace weft::cli
