#include "bridge.h"
#include "models/conv_translator.h"
#include "models/gru_tagger.h"
#include "models/masked_lm.h"

namespace bridge {
namespace {

template <class Batch, class Model>
Function loss_of(const Model& model) {
  return [=](const Arguments& a) {
    Batch batch{};
    std::size_t next = 0;
    for (Tensor* tensor : batch.tensors()) *tensor = a.at(next++).tensor;
    return Tensors{model.loss(batch)};
  };
}

}  // namespace

Function example_model(const Scope& s, const Json& description) {
  const std::string name = description.at("name");
  const Json& o = description.at("options");
  if (name == "GruTagger") {
    const models::GruTaggerConfig config{.vocab = o.at("vocab"),
                                         .tags = o.at("tags"),
                                         .embedding = o.at("embedding"),
                                         .hidden = o.at("hidden"),
                                         .layers = o.at("layers"),
                                         .dropout = o.at("dropout")};
    return loss_of<models::TaggedBatch>(models::GruTagger{s, config});
  }
  if (name == "MaskedLm") {
    const models::MaskedLmConfig config{.vocab = o.at("vocab"),
                                        .max_positions = o.at("max_positions"),
                                        .width = o.at("width"),
                                        .heads = o.at("heads"),
                                        .feed_forward = o.at("feed_forward"),
                                        .layers = o.at("layers"),
                                        .dropout = o.at("dropout")};
    return loss_of<models::MaskedBatch>(models::MaskedLm{s, config});
  }
  if (name == "ConvTranslator") {
    const models::ConvTranslatorConfig config{.source_vocab = o.at("source_vocab"),
                                              .target_vocab = o.at("target_vocab"),
                                              .max_positions = o.at("max_positions"),
                                              .width = o.at("width"),
                                              .encoder_layers = o.at("encoder_layers"),
                                              .decoder_layers = o.at("decoder_layers"),
                                              .taps = o.at("taps"),
                                              .dropout = o.at("dropout")};
    return loss_of<PairBatch>(models::ConvTranslator{s, config});
  }
  throw Error("no layer or example model is named " + name);
}

}  // namespace bridge
