// A decoder is anything that has these, as Transformer does:
//   State start(const Input&)                          one row for each sentence
//   Tensor step(State&, const Tensor& tokens)          [rows] to logits [rows, vocabulary]
//   void reorder(State&, std::span<const int64_t>)     row i becomes what row parents[i] was
#pragma once

#include <weft/autograd/mode.h>
#include <weft/core/tensor.h>

#include <span>
#include <vector>

namespace weft {

/// Steps a decoder under Inference for a BeamSearch, a ForcedSearch or the like.
template <class Decoder, class Input, class Search>
void run_decoder(const Decoder& decoder, const Input& input, Search& search) {
  if (search.done()) return;
  const Inference inference;
  auto state = decoder.start(input);
  for (;;) {
    search.advance(decoder.step(state, search.tokens()));
    if (search.done()) return;
    decoder.reorder(state, search.parents());
  }
}

/// Logits whose probabilities are the mean of those of several, each [rows, vocabulary].
Tensor mean_prediction(const Tensors& logits);

/// A decoder that predicts the mean of its members' probabilities.
template <class Decoder>
struct Ensemble {
  std::vector<const Decoder*> members;

  auto start(const auto& input) const {
    std::vector<decltype(members[0]->start(input))> states;
    states.reserve(members.size());
    for (const Decoder* member : members) states.push_back(member->start(input));
    return states;
  }

  Tensor step(auto& states, const Tensor& tokens) const {
    Tensors logits;
    for (std::size_t i = 0; i < members.size(); ++i)
      logits.push_back(members[i]->step(states[i], tokens));
    return mean_prediction(logits);
  }

  void reorder(auto& states, std::span<const int64_t> parents) const {
    for (std::size_t i = 0; i < members.size(); ++i) members[i]->reorder(states[i], parents);
  }
};

}  // namespace weft
