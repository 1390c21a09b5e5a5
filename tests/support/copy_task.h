// A Transformer and a task that are small enough to train in a test.
#pragma once

#include <random>

#include "support/testing.h"

namespace weft::testing {

inline constexpr TransformerConfig small{.vocab = 12,
                                         .width = 32,
                                         .feed_forward = 64,
                                         .heads = 2,
                                         .encoder_layers = 1,
                                         .decoder_layers = 1};

// At -O1, g++ warns falsely about the clean-up after a throw from deep in the aggregate.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
struct SmallModel {
  explicit SmallModel(Params given) : params(std::move(given)) {}

  Params params;
  Transformer model{params.root(), small};
};
#pragma GCC diagnostic pop

inline std::vector<IdPair> copy_task(int count) {
  std::mt19937 random(1);
  std::vector<IdPair> pairs;
  for (int i = 0; i < count; ++i) {
    Ids sentence(1 + random() % 6);
    for (int64_t& id : sentence) id = 3 + static_cast<int64_t>(random() % 9);
    pairs.push_back({sentence, sentence});
  }
  return pairs;
}

}  // namespace weft::testing
