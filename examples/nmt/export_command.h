#pragma once

#include <weft/nn/io/folder.h>
#include <weft/weft.h>

#include "cli/command.h"

namespace weft::cli {

inline void run_export(int argc, const char* const* argv) {
  Command command("weft-nmt export", "Writes a folder with only what translate needs.");
  std::filesystem::path folder;
  std::filesystem::path output;
  std::string precision;
  std::string format = "weft";
  command.add_option("--model", folder, "A model folder")->required();
  command.add_option("--output", output, "A new folder")->required();
  command
      .add_option("--precision", precision,
                  "int8 takes a quarter of the space; by default as stored")
      ->check(CLI::IsMember({"f32", "int8"}));
  command.add_option("--format", format, "marian is for Hugging Face's transformers")
      ->check(CLI::IsMember({"weft", "marian"}));
  command.read(argc, argv);

  if (format == "marian" && precision == "int8")
    throw Error("--format marian has no int8: its weights are f32");
  check_is_empty(output);
  const Serving serving = precision == "int8"                        ? Serving::Int8
                          : precision == "f32" || format == "marian" ? Serving::Off
                                                                     : Serving::AsStored;
  const auto model = TranslationModel::open(folder, {.device = Device::cpu(), .serving = serving});
  if (format == "marian") return export_marian(model, output);
  const File lock = claim_folder(output);
  model.save(output);
}

}  // namespace weft::cli
