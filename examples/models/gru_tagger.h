// A sequence tagger, as for parts of speech or named entities. A stack of GRUs reads each sentence
// in both directions, and a linear layer turns each word's two states into scores for its tags.
#pragma once

#include <weft/weft.h>

namespace models {

using namespace weft;

struct TaggedBatch {
  PaddedIds words;
  Tensor tags;  ///< [sentences, positions], with default_ignore_index in the padding

  std::array<Tensor*, 3> tensors() { return {&words.ids, &words.lengths, &tags}; }
};

struct GruTaggerConfig {
  int64_t vocab = 20011, tags = 47;
  int64_t embedding = 100, hidden = 150, layers = 2;
  double dropout = 0.3;
};

struct GruTagger {
  Scope s;
  GruTaggerConfig c;
  Embedding embed{s / "embed", c.vocab, c.embedding};
  GRU gru{s / "gru",
          c.embedding,
          c.hidden,
          {.layers = c.layers, .dropout = c.dropout, .bidirectional = true}};
  Linear classify{s / "classify", 2 * c.hidden, c.tags};

  /// [sentences, positions, tags]
  Tensor logits(const PaddedIds& words) const {
    const Tensor x = dropout(embed(words.ids), c.dropout);
    // Given the lengths, the backward direction starts at each sentence's own last word.
    const Tensor states = gru(x, {}, words.lengths).output;
    return classify(dropout(states, c.dropout));
  }

  Tensor loss(const TaggedBatch& batch) const {
    return cross_entropy(logits(batch.words), batch.tags);
  }
};

}  // namespace models
