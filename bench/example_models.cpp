// The floors count no arithmetic on padding, since none is needed.
#include "example_models.h"

#include "models/conv_translator.h"
#include "models/gru_tagger.h"
#include "models/masked_lm.h"
#include "training_step.h"

namespace weft::bench {
namespace {

template <class Model, class Batch>
Workload step_of(const Params& params, const Model& model, const Batch& batch, int64_t products) {
  const AdamWOptions as_the_peer{
      .lr = 1e-4, .beta2 = 0.98, .clip = 1, .no_decay = {"*bias*", "*_norm.weight"}};
  return training_step(
      params, as_the_peer, batch, [=](const Batch& given) { return model.loss(given); }, products);
}

/// Their lengths fall evenly from `longest` to about half of that.
PaddedIds uneven_rows(int64_t rows, int64_t longest, int64_t vocab) {
  return {random_ids({rows, longest}, vocab),
          longest - floor_divide(arange(rows) * longest, 2 * rows)};
}

Tensor padding_of(const PaddedIds& rows) {
  return arange(rows.ids.size(1)) >= unsqueeze(rows.lengths, 1);
}

/// Every seventh of the tokens that are not padding.
Tensor places_to_predict(const PaddedIds& text) {
  const auto padding = to(padding_of(text), DType::I64).to_vector<int64_t>();
  Ids places;
  for (int64_t place = 0, tokens = 0; place < std::ssize(padding); ++place) {
    if (padding[place] == 0 && tokens++ % 7 == 0) places.push_back(place);
  }
  return from_values(places, {std::ssize(places)});
}

int64_t total(const Tensor& counts) { return sum(counts).item<int64_t>(); }

}  // namespace

Workload gru_tagger_step(DType dtype) {
  const models::GruTaggerConfig c;
  const Params params({.dtype = dtype});
  const models::GruTagger model{params.root(), c};
  const PaddedIds words = uneven_rows(32, 37, c.vocab);
  const Tensor tags =
      masked_fill(random_ids(words.ids.shape(), c.tags), padding_of(words), default_ignore_index);

  const int64_t gates = 2 * (3 * c.hidden);  // of both directions
  const int64_t gate_inputs = c.embedding + (c.layers - 1) * 2 * c.hidden + c.layers * c.hidden;
  return step_of(params, model, models::TaggedBatch{words, tags},
                 total(words.lengths) * (gates * gate_inputs + 2 * c.hidden * c.tags));
}

Workload masked_lm_step(DType dtype) {
  const models::MaskedLmConfig c;
  const Params params({.dtype = dtype});
  const models::MaskedLm model{params.root(), c};
  const PaddedIds text = uneven_rows(14, 75, c.vocab);
  const Tensor places = places_to_predict(text);

  const int64_t block = total(text.lengths) * c.width * (4 * c.width + 2 * c.feed_forward) +
                        total(square(text.lengths)) * 2 * c.width;
  const int64_t head = places.numel() * c.width * (c.width + c.vocab);
  return step_of(params, model,
                 models::MaskedBatch{text, places, random_ids(places.shape(), c.vocab)},
                 c.layers * block + head);
}

Workload conv_translator_step(DType dtype) {
  constexpr int64_t pairs = 45, source_length = 23, target_length = 27;
  const models::ConvTranslatorConfig c;
  const Params params({.dtype = dtype});
  const models::ConvTranslator model{params.root(), c};
  const PaddedIds source{random_ids({pairs, source_length}, c.source_vocab),
                         full({pairs}, source_length, {DType::I64})};
  const auto target = [&] { return random_ids({pairs, target_length}, c.target_vocab); };

  const int64_t conv = c.taps * c.width * 2 * c.width;
  const int64_t attending = 2 * c.width * (c.width + source_length);
  const int64_t source_token = c.encoder_layers * conv;
  const int64_t target_token = c.decoder_layers * (conv + attending) + c.width * c.target_vocab;
  return step_of(params, model, PairBatch{source, target(), target(), pairs * target_length},
                 pairs * (source_length * source_token + target_length * target_token));
}

}  // namespace weft::bench
