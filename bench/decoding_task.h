#pragma once

#include <cstdint>
#include <string>

namespace weft::bench {

/// What a name such as translate:tiny:beam5:batch32:int8 asks for.
struct DecodingTask {
  static constexpr const char* names =
      "translate:tiny|base|big[:beamN][:batchN][:sourceN][:targetN][:f32|int8], "
      "generate:gpt2[:sourceN][:targetN][:f32|int8] and "
      "serve:tiny|base|big[:workersN][:callersN][:beamN][:sourceN][:f32|int8]";

  std::string name{}, kind{}, model{}, precision = "f32";
  int64_t beam = 1, batch = 1;
  /// Tokens in a sentence or a prompt, and in what is written for it.
  int64_t source = 20, target = 20;
  /// 0 for one worker and then one for each thread.
  int64_t workers = 0;
  int64_t callers = 8;

  static bool is_named_by(const std::string& name);
  static DecodingTask parse(const std::string& name);
};

}  // namespace weft::bench
