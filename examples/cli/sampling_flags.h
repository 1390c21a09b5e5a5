#pragma once

#include <weft/nn/search/sampling.h>

#include "flags.h"

namespace weft::cli {

/// Returns the options that it adds.
inline std::vector<CLI::Option*> add_sampling_flags(Command& command, SamplingOptions& sampling,
                                                    std::uint64_t& seed) {
  return {command.add_option("--temperature", sampling.temperature, "0 takes the likeliest token")
              ->check(CLI::Range(0.0, 1e6)),
          add_count(command, "--top-k", sampling.top_k, "Keep this many tokens; 0 for all"),
          command.add_option("--top-p", sampling.top_p, "Keep tokens up to this probability")
              ->check(CLI::Range(0.0, 1.0)),
          command.add_option("--seed", seed)};
}

}  // namespace weft::cli
